"""Streams the values of a JSON array, of JSON Lines, or of objects written one after another."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, TextIO

from mhqa_plugin.corpus.limits import MAX_NESTING, MAX_RECORD_CHARACTERS
from mhqa_plugin.errors import InputError, RecordError

# A byte order mark recurs where files were joined with `cat`.
_CONTENT = re.compile(r"[^\s\ufeff]")
_NEXT_LINE = re.compile(r"\n")
_NEXT_OBJECT = re.compile(r"\n(?=\{)")
_OPENS_INDENTED_OBJECT = re.compile(r"\{[ \t]*\n")
_RECORD_END = re.compile(r"[ \t,]*([\n{\ufeff]|$)")
_SURROGATE = re.compile("[\udc80-\udcff]")
_RECORD_LINE = re.compile(r'^[^\S\n]{0,80}[\[{](?=\s*["{\]}])', re.MULTILINE)
_ARRAY_OF_RECORDS = re.compile(r"\[\s*\{")
# SQuAD's files are one object, with every article in its "data".
_SCALAR = r'"[^"]{0,200}"\s*:\s*(?:"[^"]{0,200}"|[\w.]+)'
_WRAPPER_OPENS = re.compile(rf'\{{\s*(?:{_SCALAR}\s*,\s*){{0,9}}"data"\s*:\s*(?=\[)')
_WRAPPER_CLOSES = re.compile(rf"\s*(?:,\s*{_SCALAR}\s*){{0,9}}\}}")
_FIRST_PIECE = 2**15
_SEPARATORS = {"\t": "TSV", ",": "CSV", ";": "CSV"}
_TOO_LARGE = f"It is longer than the limit of {MAX_RECORD_CHARACTERS:,} characters."
TOO_DEEP = f"It is nested deeper than the limit of {MAX_NESTING} levels."


class Undecoded(dict[str, Any]):
    """An object with bytes that are not in the file's encoding. They stand in it as surrogates."""


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any] | RecordError:
    value = dict(pairs)
    if len(value) == len(pairs):
        return value
    # In a title-to-text map, keeping the last would drop a paragraph without a word.
    ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
    return RecordError(f"The key {key[:80]!r} occurs twice in one object.")


class _Window:
    """A view of the stream that always holds the whole of any record within the size limit."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._decoder = json.JSONDecoder(object_pairs_hook=unique_keys)
        self._exhausted = False
        self.text = ""
        self.position = 0
        self.line = 1
        # The line on which the last value started, and where it lies in which text.
        self.last = (1, "", 0, 0)

    def advance(self, position: int) -> None:
        self.line += self.text.count("\n", self.position, position)
        self.position = position
        while not self._exhausted and len(self.text) - self.position <= MAX_RECORD_CHARACTERS:
            more = self._stream.read(MAX_RECORD_CHARACTERS + 1)
            self.text, self.position = self.text[self.position :] + more, 0
            self._exhausted = not more

    def seek(self, pattern: re.Pattern[str]) -> str:
        """Move to the next match and return its first character, or "" at the end."""
        while not (match := pattern.search(self.text, self.position)):
            self.advance(len(self.text))
            if self.position == len(self.text):
                return ""
        self.advance(match.start())
        return match[0][0]

    def _scan(self) -> tuple[Any, int]:
        """From a piece of the text, since each JSONDecodeError counts all the lines before it."""
        size = _FIRST_PIECE
        while True:
            piece = self.text[self.position : self.position + size]
            # What is found this near a cut may be due to the cut.
            sure = size - 16 if len(piece) == size else size
            try:
                value, end = self._decoder.raw_decode(piece)
                if end < sure:
                    return value, self.position + end
            except json.JSONDecodeError as error:
                if (len(piece) if error.msg.startswith("Unterminated") else error.pos) < sure:
                    raise
            size *= 8

    def decode(self) -> Any:
        try:
            value, end = self._scan()
        except RecursionError:
            raise RecordError(TOO_DEEP) from None
        except json.JSONDecodeError as error:
            unterminated = error.msg.startswith("Unterminated")
            if (len(error.doc) if unterminated else error.pos) > MAX_RECORD_CHARACTERS:
                raise RecordError(_TOO_LARGE) from None
            at = self.position + error.pos
            line, column = self.line + error.lineno - 1, at - self.text.rfind("\n", 0, at)
            cause = error.msg.removesuffix(" at").removesuffix(" starting")
            raise RecordError(f"Not valid JSON at line {line}, column {column}: {cause}.") from None
        except ValueError as error:  # A number of thousands of digits.
            raise RecordError(f"Not valid JSON: {error}.") from None
        too_large = end - self.position > MAX_RECORD_CHARACTERS
        if isinstance(value, dict) and _SURROGATE.search(self.text, self.position, end):
            value = Undecoded(value)
        self.last = (self.line, self.text, self.position, end)
        self.advance(end)
        return RecordError(_TOO_LARGE) if too_large else value


def json_values(stream: TextIO, name: str) -> Iterator[Any]:
    """Yield each value, or a RecordError in its place.

    Broken JSON inside an array ends the file with an InputError, since nothing marks where the
    next record starts.
    """
    return _values(_Window(stream), name)


def located_values(stream: TextIO, name: str) -> Iterator[tuple[Any, int, str]]:
    """As `json_values`, with each value's first line and its source."""
    window = _Window(stream)
    for value in _values(window, name):
        line, text, start, end = window.last
        yield value, line, "" if isinstance(value, RecordError) else text[start:end]


def _values(window: _Window, name: str) -> Iterator[Any]:
    if window.seek(_CONTENT) not in ("", "[", "{"):
        _check_opening(window, name)
    in_array = window.seek(_CONTENT) == "["
    if wrapper := _WRAPPER_OPENS.match(window.text, window.position):
        yield from _wrapped_values(window, wrapper.end(), name)
    while window.seek(_CONTENT):
        if in_array:
            yield from _array_values(window, name)
            continue
        try:
            value = window.decode()
            if not _RECORD_END.match(window.text, window.position):
                value = RecordError(f"Not valid JSON at line {window.line}: text follows a value.")
                window.seek(_NEXT_LINE)
        except RecordError as error:
            value = error
            indented = _OPENS_INDENTED_OBJECT.match(window.text, window.position)
            window.seek(_NEXT_OBJECT if indented else _NEXT_LINE)
        yield value
        if window.seek(_CONTENT) == ",":
            window.advance(window.position + 1)


def _check_opening(window: _Window, name: str) -> None:
    """A stray line may precede JSON Lines. Before an array, or alone, it fails the file."""
    record = _RECORD_LINE.search(window.text, window.position)
    first_line = window.text[window.position : window.position + 1000].partition("\n")[0]
    separator = max(_SEPARATORS, key=first_line.count)
    if record and _ARRAY_OF_RECORDS.match(window.text, record.end() - 1):
        raise InputError(
            f"{name}, line {window.line}: Not valid JSON: text precedes the array. JSON has no "
            "comments; remove it."
        )
    if record:
        return
    kind = _SEPARATORS[separator] if separator in first_line else "text of another kind"
    raise InputError(
        f"{name}: this is {kind}, which opens with {first_line[:60]!r}. Records are read from "
        "JSON, JSON Lines or parquet; see docs/data.md."
    )


def _wrapped_values(window: _Window, array: int, name: str) -> Iterator[Any]:
    """Streams the items of `{"data": [...]}`, unless the whole is small enough to be a record."""
    if len(window.text) - window.position <= MAX_RECORD_CHARACTERS:
        return
    window.advance(array)
    yield from _array_values(window, name)
    closing = _WRAPPER_CLOSES.match(window.text, window.position)
    if closing is None:
        raise InputError(f'{name}, line {window.line}: a }} should follow the list in "data".')
    window.advance(closing.end())


def _array_values(window: _Window, name: str) -> Iterator[Any]:
    if window.seek(_CONTENT) != "[":
        raise InputError(f"{name}, line {window.line}: Not valid JSON: text follows the array.")
    number = 0
    while True:
        window.advance(window.position + 1)
        if window.seek(_CONTENT) == "]":
            break
        number += 1
        try:
            value = window.decode()
        except RecordError as error:
            raise InputError(f"{name}, record {number}: {error}") from None
        yield value
        following = window.seek(_CONTENT)
        if following == "]":
            break
        if following != ",":
            cause = "a comma or ] should follow it" if following else "the file ends before its ]"
            raise InputError(
                f"{name}, record {number}: Not valid JSON at line {window.line}: {cause}."
            )
    window.advance(window.position + 1)
