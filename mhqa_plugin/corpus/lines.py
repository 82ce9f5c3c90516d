"""Tells the line breaks that end a sentence from those that only wrap one."""

import re
from collections.abc import Iterator
from itertools import pairwise

from mhqa_plugin.corpus.text import STOP_WORDS

_LINE = re.compile(r"[^\n\r\f\v\x85\u2028\u2029]+")
_LINE_BREAKS = ("\n", "\r\n", "\r", "\v", "\x85", "\u2028")
_OTHER_SPACE = re.compile(r"[\u00a0\u2000-\u200a\u202f\u205f\u3000]")
_BULLET = re.compile(r"\s*(?:[-*+–—]\s|[•◦▪■●‣·])")
_NUMBER = re.compile(r"\s*(?:\d{1,3}(?:\.\d{1,3}){0,5}[.)]|\(?[A-Za-z]\)|[a-z]\.|\(\w{1,4}\))\s")
# A heading, a rule, a fence or a table's row: each is whole in its line.
_ALONE = re.compile(r"\s*(?:#{1,6}\s|[-=_*~`+]{3}|\|)|.*\S(?:\t| \| | {3,}\w.* {3,}\S|\|.*\|)")
_FIELD = re.compile(r"\s*[*_]*\w[\w/#()-]*(?: [\w/#()-]+){0,2}[*_]*(?::[*_]*| =)(?:\s|$)")
_QUOTED = re.compile(r"(?:\s*>)+\s")
_STOP = re.compile(r"[.!?。！？]['\"’”)\]*_]*(?:\[\w{1,4}\])*$")
_DANGLING = re.compile(
    r"(?:[,\u00ad]|\w-|\b(?:a|an|the|of|and|or|to|by|with|from|for|in|at|as|is|was|that|whose))$"
)
_INNER_END = re.compile(r"[a-z\d]{3}[.!?] +\w")
_UNBROKEN = re.compile(r"\S{45}")
# Editors, mail and typesetters wrap between these widths.
_NARROWEST, _WIDEST = 30, 140
# A marker, and then what it marks.
MARKER = re.compile(rf"(?:{_BULLET.pattern}|{_NUMBER.pattern}|\s*#{{1,6}}\s(?:[\d.]+\s)?)\s*")


def layout_ends(text: str) -> Iterator[int]:
    """Where a line ends that the next one does not continue, less its trailing white space."""
    run: list[re.Match[str]] = []
    for line in _LINE.finditer(_OTHER_SPACE.sub(" ", text)):
        if not line[0].strip():
            continue
        if run and text[run[-1].end() : line.start()] not in _LINE_BREAKS:
            yield from _ends_in(run)
            run = []
        run.append(line)
    yield from _ends_in(run)


def _ends_in(run: list[re.Match[str]]) -> Iterator[int]:
    """`run` has no blank line or page break in it."""
    joins = _joins([line[0].rstrip() for line in run]) if len(run) > 1 else []
    for line, joined in zip(run, [*joins, False], strict=False):
        if not joined:
            yield line.start() + len(line[0].rstrip())


def _joins(lines: list[str]) -> list[bool]:
    """For each line but the last, whether the next continues it."""
    lines = [line[quote.end() :] if (quote := _QUOTED.match(line)) else line for line in lines]
    alone = [bool(_ALONE.match(line[:_WIDEST])) for line in lines]
    # An address cannot be wrapped, and so says nothing of the width.
    wrappable = (line for line, own in zip(lines, alone, strict=True) if not own)
    width = max((len(line) for line in wrappable if not _UNBROKEN.search(line[:500])), default=0)
    is_list = sum(bool(_NUMBER.match(line)) for line in lines) > 1
    stops = [bool(_STOP.search(line[-40:])) for line in lines]
    dangles = [bool(_DANGLING.search(line[-12:])) or _is_in_brackets(line) for line in lines]
    # A phrase goes on in lower case, in a text that has capitals.
    goes_on = [
        line.count(" ") > 1 and not lines[0].islower() and following.lstrip()[0].islower()
        for line, following in pairwise(lines)
    ]
    # Without a sign of wrapping anywhere, lines are entries, however alike their lengths.
    is_wrapped = any(dangles[:-1]) or any(goes_on) or any(map(_INNER_END.search, lines))
    is_prose = is_wrapped or (len(lines) == 2 and stops[1])

    def joined(place: int, line: str, following: str) -> bool:
        opening = following.split(maxsplit=1)[0]
        # With some slack, since a typeset line's letters differ in width.
        is_full = _NARROWEST <= width <= _WIDEST and len(line) + 1 + len(opening) > 0.85 * width
        if alone[place] or alone[place + 1]:
            return False
        if _BULLET.match(following):  # Unless it is the dash of "(1902 - 1910)".
            return is_full and _is_in_brackets(line) and ")" in following.partition("(")[0]
        if _NUMBER.match(following) and (is_list or not (is_full or dangles[place])):
            return False
        if _FIELD.match(following) and _FIELD.match(line):
            return False
        marker, indent = MARKER.match(line), len(following) - len(following.lstrip())
        if dangles[place] or (is_full and marker and marker.end() == indent):
            return True
        if opening[0].islower():
            return is_full and is_prose if stops[place] else goes_on[place] or is_prose
        if stops[place]:
            return is_full
        # The first line may be a heading that happens to be long.
        if is_wrapped and (place or len(line) + 1 + len(opening) > width):
            return is_full
        opens_sentence = opening.istitle() and opening.rstrip(",").lower() in STOP_WORDS
        is_heading = not any(w.islower() and w not in STOP_WORDS for w in line.split())
        return is_full and is_prose and not (opens_sentence or is_heading or line.endswith(":"))

    return [joined(place, *pair) for place, pair in enumerate(pairwise(lines))]


def _is_in_brackets(line: str) -> bool:
    return line.rfind("(") > line.rfind(")")


def may_be_wrapped(text: str, end: int) -> bool:
    """Whether the line that ends at `end` is long, and prose follows that soon comes to a stop."""
    line = text[max(end - _WIDEST, 0) : end].rpartition("\n")[2]
    following = text[end : end + _WIDEST].lstrip().partition("\n")[0].rstrip()
    if len(line) < _NARROWEST or _ALONE.match(line) or _FIELD.match(line):
        return False
    return bool(_STOP.search(following) or _INNER_END.search(following))
