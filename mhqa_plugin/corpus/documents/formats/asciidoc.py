"""AsciiDoc: headings, lists, tables, code, admonitions, attributes, conditions and includes.

Its Python implementations are under the GPL, so this turns the common syntax into HTML itself.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from html import escape

from more_itertools import peekable

from mhqa_plugin.corpus.documents.blocks import Document
from mhqa_plugin.corpus.documents.formats.asciidoc_inline import ATTRIBUTES, inline, substituted
from mhqa_plugin.corpus.documents.markup import blocks_of, drop_unseen, line_mark, parsed
from mhqa_plugin.corpus.documents.source import Source

# Its number in the file, and its text.
_Line = tuple[int, str]
_DELIMITER = re.compile(r"([-.=*_+])\1{3,}|--|[|,:]={3,}|```.*")
_HEADING = re.compile(r"(={1,6}|#{1,6}) +(\S.*)")
_ITEM = re.compile(r" *(\*{1,5}|-|\.{1,5}|\d{1,4}\.|[a-z]\.|<\d{1,3}>) +(\S.*)")
_TERM = re.compile(r" *+(\S.{0,200}?)(?::{2,4}|;;)(?: +(\S.*))?")
_STYLE = re.compile(r"\[(.*)\]")
_ATTRIBUTE = re.compile(r":(!?)([\w-]+)(!?):(?: +(.*))?")
_DIRECTIVE = re.compile(r"(include|ifdef|ifndef|ifeval|endif)::([^\[\s]*)\[(.*)\]")
_UNSEEN = re.compile(r"'{3,}|<<<|toc::\[.*\]|(?:video|audio)::.*")
_ADMONITIONS = ("NOTE", "TIP", "IMPORTANT", "WARNING", "CAUTION")
_OF_CODE = ("source", "literal", "listing", ",")
# Before a cell's bar may stand how often it repeats, what it spans, its alignment and its style.
_CELL = re.compile(
    r"(?:(?<!\S)(?:(\d)\*|(\d{0,2})(?:\.(\d{1,3}))?\+)?[<^>]?(?:\.[<^>])?[aehlmsd]?)?(?<!\\)\|"
)
_MAX_NESTING = 10
_LONGEST_SETTING = 10_000


def _part(text: str, options: str) -> str:
    """What the `tags` or `lines` of an include ask for."""
    lines = text.split("\n")
    if tags := re.search(r'\btags?="?([^",]*)', options):
        inside, kept = set[str](), []
        for line in lines:
            if mark := re.search(r"\b(tag|end)::([\w-]+)\[\]", line):
                (inside.add if mark[1] == "tag" else inside.discard)(mark[2])
            elif inside.intersection(tags[1].split(";")):
                kept.append(line)
        lines = kept
    elif span := re.search(r'\blines="?(\d{1,9})(\.\.)?(\d{0,9})', options):
        last = int(span[3] or len(lines)) if span[2] else int(span[1])
        lines = lines[max(int(span[1]) - 1, 0) : last]
    return "\n".join(lines).removesuffix("\n")


def _preprocessed(
    source: Source, text: str, attributes: dict[str, str], within: tuple[str, ...]
) -> Iterator[_Line]:
    """It is read as it is parsed, so a condition sees the attributes that were set above it."""
    conditions, is_comment, listing = list[bool](), False, ""
    for number, line in enumerate(map(str.rstrip, text.split("\n")), 1):
        found, is_shown = _DIRECTIVE.fullmatch(line), all(conditions[-1:])
        if not is_comment and re.fullmatch(r"-{4}|\.{4}", line) and listing in ("", line):
            listing = "" if listing else line
        if is_edge := not listing and bool(re.fullmatch("/{4,}", line)):
            is_comment = not is_comment
        if is_edge or is_comment:
            continue
        if not found:
            yield from [(number, line)] * is_shown
        elif found[1] == "endif":
            del conditions[-1:]
        elif found[1] == "ifeval":
            conditions.append(is_shown)
        elif found[1] != "include":
            combine = all if "+" in found[2] else any
            is_set = combine(name in attributes for name in re.split("[,+]", found[2].lower()))
            holds = is_shown and is_set == (found[1] == "ifdef")
            if found[3]:
                yield from [(number, found[3])] * holds
            else:
                conditions.append(holds)
        elif is_shown:
            name, included = source.include(substituted(found[2], attributes), within[-1])
            if name and name not in within and len(within) < _MAX_NESTING:
                inner = _preprocessed(
                    source, _part(included, found[3]), attributes, (*within, name)
                )
                yield from ((number, content) for _, content in inner)


def _text(lines: list[_Line]) -> str:
    return "\n".join(content for _, content in lines)


def _marked(lines: list[_Line], markup: str) -> str:
    """`markup` has a line for each of `lines`."""
    pairs = zip(lines, markup.split("\n"), strict=False)
    return "\n".join(line_mark(number) + text for (number, _), text in pairs) if lines else ""


def _columns(style: str) -> int:
    """As `cols` gives them: `3`, `3*` or `"1,2,2"`."""
    given = re.search(r'cols=(?:"([^"]*)"|([^,]*))', style)
    specs = re.split("[,;]", given[1] or given[2] or "") if given else []
    counts = (re.match(r" *(\d{1,3})" + (r"\*" if specs[1:] else r"(?:\*|$)"), s) for s in specs)
    return sum(int(count[1]) if count else 1 for count in counts)


class _Converter:
    def __init__(self, lines: Iterable[_Line], attributes: dict[str, str], depth: int = 0) -> None:
        self._lines, self._attributes, self._depth = peekable(lines), attributes, depth
        # The marker and the closing tags of each list that is open.
        self._lists: list[tuple[str, str]] = []

    def _prose(self, lines: list[_Line]) -> str:
        return _marked(lines, inline(substituted(_text(lines), self._attributes)))

    def _inner(self, lines: list[_Line]) -> str:
        if self._depth == _MAX_NESTING:
            return self._prose(lines)
        return _Converter(lines, self._attributes, self._depth + 1).html()

    def _paragraph(self, first: _Line) -> list[_Line]:
        lines = [first]
        while (line := self._lines.peek((0, ""))[1]) and line != "+":
            is_item = _TERM.fullmatch(line) or (self._lists and _ITEM.fullmatch(line))
            if is_item or any(kind.fullmatch(line) for kind in (_DELIMITER, _STYLE, _ATTRIBUTE)):
                break
            lines += [next(self._lines)] * (not line.startswith("//"))
        return lines

    def _cells(self, lines: list[_Line]) -> Iterator[tuple[int, int, int, str]]:
        """Each cell's first line, the columns and rows that it spans, and its HTML."""
        cells: list[tuple[re.Match[str], list[_Line]]] = []
        for number, line in lines:
            start = 0
            for bar in () if line.startswith("//") else (*_CELL.finditer(line), None):
                if cells:
                    cells[-1][1].append((number, line[start : bar and bar.start()].strip()))
                if bar:
                    cells.append((bar, []))
                    start = bar.end()
        for bar, own in cells:
            content = [(number, text.replace("\\|", "|")) for number, text in own]
            markup = self._inner(content) if "a" in bar[0] else self._prose(content)
            yield from [(own[0][0], int(bar[2] or 1), int(bar[3] or 1), markup)] * int(bar[1] or 1)

    def _table(self, lines: list[_Line], style: str, separator: str) -> str:
        if separator == "|" and "format=csv" not in style:
            cells = list(self._cells(lines))
        else:
            cells = [
                (number, 1, 1, self._prose([(number, text)]))
                for number, line in lines
                for text in next(csv.reader([line], delimiter=separator.replace("|", ",")))
            ]
        width = _columns(style) or sum(span for line, span, *_ in cells if line == cells[0][0])
        is_implied = len(lines) > 1 and lines[0][1] and not lines[1][1]
        has_header = "noheader" not in style and ("header" in style or is_implied)
        # `used` counts the columns that are taken in this row and in those below it.
        parts, used, tag = ["<table><tr>"], [0], "th" if has_header else "td"
        for _, span, height, markup in cells:
            parts.append(f"<{tag} colspan={span} rowspan={height}>{markup}</{tag}>")
            used += [0] * (height - len(used))
            used[:height] = [taken + span for taken in used[:height]]
            if used[0] >= width:
                parts.append("</tr><tr>")
                used, tag = used[1:] or [0], "td"
        return "".join(parts) + "</tr></table>"

    def _code(self, lines: list[_Line], style: str) -> str:
        text = substituted(_text(lines), self._attributes if "attributes" in style else {})
        return f"<pre>{_marked(lines, escape(text))}</pre>"

    def _delimited(self, opening: str, style: str) -> str:
        closing, lines = "```" if opening.startswith("`") else opening, []
        while (line := next(self._lines, None)) and line[1] != closing:
            lines.append(line)
        if opening[0] in "|,:":
            return self._table(lines, style, opening[0])
        if style == "comment":
            return ""
        if opening[0] == "+":  # HTML, or a formula.
            return f"<div>{_marked(lines, _text(lines))}</div>"
        is_code = opening[0] in "-.`" and (opening != "--" or style.startswith(_OF_CODE))
        return self._code(lines, style) if is_code else self._inner(lines)

    def _closing_lists(self, depth: int = 0) -> str:
        closed, self._lists = self._lists[depth:], self._lists[:depth]
        return "".join(tags for _, tags in reversed(closed))

    def _item(self, marker: str, first: _Line, style: str) -> str:
        kind = re.sub("[a-z]", "a", re.sub(r"\d+", "1", marker))
        kinds = [own for own, _ in self._lists]
        if kind in kinds:
            opening = self._closing_lists(kinds.index(kind) + 1) + "</li>"
        else:
            tag = "ul" if marker[0] in "*-" else "ol"
            start = re.search(r"(?<=start=)\d+", style) or re.search(r"\d+", marker)
            letters = "a" if kind in ("a.", "..") else "1"
            opening = f"<{tag} start={start[0] if start else 1} type={letters}>"
            self._lists.append((kind, f"</li></{tag}>"))
        return f"{opening}<li><p>{self._prose(self._paragraph(first))}</p>"

    def _block(self, number: int, line: str, style: str) -> str:
        if _DELIMITER.fullmatch(line):
            return self._delimited(line, style)
        if heading := _HEADING.fullmatch(line):
            tag = f"h{len(heading[1])}"
            return f"<{tag}>{self._prose([(number, heading[2].rstrip('= '))])}</{tag}>"
        if _UNSEEN.fullmatch(line):
            return ""
        if term := _TERM.fullmatch(line):
            is_below = not term[2] and self._lines.peek((0, ""))[1].startswith(" ")
            first = next(self._lines) if is_below else (number, term[2])
            rest = self._prose(self._paragraph(first)) if first[1] else ""
            return f"<dt>{self._prose([(number, term[1])])}</dt><p>{rest}</p>"
        lines = self._paragraph((number, line.replace("image::", "image:", 1)))
        if line[0] in " \t" or style.startswith(_OF_CODE):
            return self._code(lines, style)
        return "" if style == "comment" else f"<p>{self._prose(lines)}</p>"

    def html(self) -> str:
        parts, style, is_attached = list[str](), "", False
        for number, line in self._lines:
            if not line or line.startswith("//"):
                continue
            if setting := _ATTRIBUTE.fullmatch(line):
                name, value = setting[2].lower(), setting[4] or ""
                while value.endswith(" \\") and self._lines and len(value) < _LONGEST_SETTING:
                    value = value[:-1] + next(self._lines)[1].strip()
                self._attributes[name] = substituted(value, self._attributes)
                if setting[1] or setting[3]:
                    del self._attributes[name]
            elif line == "+":
                is_attached = True
            elif found := _STYLE.fullmatch(line):
                style = style if found[1].startswith(("[", "#")) else found[1]
            elif item := _ITEM.fullmatch(line):
                parts.append(self._item(item[1], (number, item[2]), style))
                style, is_attached = "", False
            else:
                parts.append("" if is_attached else self._closing_lists())
                if re.match(r"\.[^\s.]", line):
                    parts.append(f"<dt>{self._prose([(number, line[1:])])}</dt>")
                    continue
                if style in _ADMONITIONS:
                    parts.append(f"<dt>{line_mark(number)}{style.title()}</dt>")
                parts.append(self._block(number, line, style))
                style, is_attached = "", False
        return "".join(parts) + self._closing_lists()


def read(source: Source) -> Document:
    attributes = ATTRIBUTES | {"backend-html5": ""}
    lines = _preprocessed(source, source.text, attributes, (source.name,))
    drop_unseen(root := parsed(_Converter(lines, attributes).html(), is_marked=True))
    return Document(blocks_of(root))
