"""Splits plain text into sentences that tile it, white space included.

It first tells the line breaks that end a sentence from those that only wrap one.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

import sentencex

from mhqa_plugin.corpus.text import STOP_WORDS, WORD, plain_spaces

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
LIST_MARKER = re.compile(f"{_BULLET.pattern}|{_NUMBER.pattern}")
# A marker, and then what it marks.
MARKER = re.compile(rf"(?:{_BULLET.pattern}|{_NUMBER.pattern}|\s*#{{1,6}}\s(?:[\d.]+\s)?)\s*")
_CITATION = r"(?:\[[^\[\]]{1,20}\]|[⁰¹²³⁴-⁹]+)"
_CLOSERS = re.compile(rf"(?:{_CITATION}|[)\]’”*_])+(?= |$)")
# Ends that sentencex misses: `was found.12,13 Then`, `"Blue."[1] Then` and `(It was late.) Then`.
_CITED_END = re.compile(
    rf"(?<=[a-z)]{{2}})[.!?](?:\d{{1,3}}(?:[,–-]\d{{1,3}}){{0,9}}|[\"”’)]?{_CITATION}{{1,9}}"
    r"|(?<=[a-z]{4}.)\))(?= +[A-Z])"
)
_LAST_WORD = re.compile(r"(?<![\w.'’])([^\W\d_][\w.]*)([.!])$")
_TITLES = frozenset({"Mr", "Mrs", "Ms", "Dr", "Prof", "Rev"})
# Words that open sentences, and are seldom names.
_OPENERS = frozenset(
    """a after although an and as at because before both but by during for from he her here his
    however i if in it its of on our she since some that the their then there these they this those
    to we what when where which while with you""".split()  # noqa: SIM905
)
_VOWELS = frozenset("aeiouyAEIOUY")
# How far to look to each side of a possible end.
_NEAR = 40
# A longer sentence is split at a semicolon, a comma or a space.
_LONGEST = 1000
_WINDOW = 20_000


def layout_ends(text: str) -> Iterator[int]:
    """Where a line ends that the next one does not continue, without trailing white space."""
    run: list[re.Match[str]] = []
    for line in _LINE.finditer(_OTHER_SPACE.sub(" ", text)):
        if not line[0].strip():
            continue
        if run and text[run[-1].end() : line.start()] not in _LINE_BREAKS:
            yield from _ends_in_lines(run)
            run = []
        run.append(line)
    yield from _ends_in_lines(run)


def _ends_in_lines(run: list[re.Match[str]]) -> Iterator[int]:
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


def _neighbours(text: str, end: int) -> tuple[re.Match[str] | None, str]:
    """The word and stop before `end`, and the word that follows."""
    following = WORD.search(text, end, end + _NEAR)
    before = text[max(end - _NEAR, 0) : end].rstrip()
    return _LAST_WORD.search(before), following[0] if following else ""


def _opens_sentence(word: str) -> bool:
    return not word or word.lower() in _OPENERS


def _is_abbreviation(word: str) -> bool:
    """By its shape: `Ft`, `Sgt`, `blvd` or `Ph.D`, but not `BBC`."""
    is_consonants = word.isascii() and word[1:].islower() and _VOWELS.isdisjoint(word)
    return (is_consonants and word.isalpha()) or ("." in word and len(word) < 7)


def _is_end(block: str, end: int, cased: bool) -> bool:
    """Overrules sentencex inside a token, after an abbreviation, and before a small letter."""
    last, following = _neighbours(block, end)
    if block[end] != " " and block[end - 1] in ".!?":
        return following.istitle() and _opens_sentence(following)
    if cased and following.islower():
        return False
    if last is None or last[2] != ".":
        return True
    word = last[1]
    if word in _TITLES or (word in ("approx", "ca", "est") and following[:1].isdigit()):
        return False
    # A small one before a capital is most often a unit: "5 kg. Tom".
    is_short = (_is_abbreviation(word) or len(word) == 1) and (word[0].isupper() or not cased)
    return not is_short or _opens_sentence(following)


def _ends_in(block: str) -> Iterator[int]:
    marker = MARKER.match(block)
    first = marker.end() if marker else 0
    found = {match.end() for match in _CITED_END.finditer(block)}
    for sentence in sentencex.get_sentence_boundaries("en", block[first:]):
        end = first + sentence["start_index"] + len(sentence["text"].rstrip())
        found.add(closers.end() if (closers := _CLOSERS.match(block, end)) else end)
    start = 0
    for end in sorted(found):
        # A writer who opens a sentence in lower case may well open the next so too.
        opening = WORD.search(block, start, end)
        cased = opening is not None and not opening[0].islower()
        if first < end < len(block) and _is_end(block, end, cased):
            yield (start := end)


def _cuts_of_long_sentence(plain: str, start: int, end: int) -> Iterator[int]:
    while end - start > _LONGEST:
        within = (start + _LONGEST // 2, start + _LONGEST)
        places = (plain.rfind(mark, *within) + len(mark) - 1 for mark in ("; ", ", ", " "))
        start = next((place for place in places if place > 0), within[1])
        yield start


def sentence_ends(text: str) -> tuple[int, ...]:
    """White space between two sentences goes to the second."""
    plain, cuts = plain_spaces(text), {0, *layout_ends(text)}
    for start, end in pairwise(sorted(cuts)):
        while start < end:
            # sentencex's time grows with the square of the length.
            stop = min(start + _WINDOW, end)
            found = [start + place for place in _ends_in(plain[start:stop])]
            cuts.update(found)
            start = found[-1] if stop < end and found and found[-1] > stop - _WINDOW // 2 else stop
    for start, end in pairwise(sorted(cuts)):
        cuts.update(_cuts_of_long_sentence(plain, start, end))
    # What has no word, such as a rule or a lone marker, goes with the sentence after it.
    ends = [end for start, end in pairwise(sorted(cuts)) if _has_word(plain[start:end])]
    return (*ends[:-1], len(text)) if text.strip() else ()


def _has_word(piece: str) -> bool:
    return any(map(str.isalnum, piece))


def is_doubtful_end(text: str, end: int, given: bool = False) -> bool:
    """Whether a sentence that was cut at `end` may go on. One `given` by a file is trusted more."""
    before, after = text[max(end - _NEAR, 0) : end], text[end : end + _NEAR]
    gap = before[len(before.rstrip()) :] + after[: len(after) - len(after.lstrip())]
    if gap.count("\n") > 1 or "\f" in gap or ("\n" in gap and MARKER.match(after)):
        return False
    last, following = _neighbours(text, end)
    if last is None:
        # Cut where nothing ends a sentence.
        is_open = before.rstrip()[-1:].isalnum() or before.endswith((",", ";"))
        return is_open and (not gap.strip(" \t\u00a0") or (not given and may_be_wrapped(text, end)))
    word, stop = last.groups()
    if following.islower() and word[0].isupper():
        return True
    if _opens_sentence(following):
        return False
    if len(word) == 1 or (stop == "!" and word.istitle()):
        return True
    if not any(_ends_in(f"See {word}{stop} {following}")) and not following.islower():
        return True
    # A short word may be an abbreviation, unless it ends a name or stands nearby without its stop.
    is_short = len(word) < 5 and (word.istitle() or (word.islower() and not following.istitle()))
    previous = before[: last.start()].split()[-1:]
    if given or not is_short or any(part.istitle() and part.isalpha() for part in previous):
        return _is_abbreviation(word)
    nearby = text[max(end - _LONGEST, 0) : end + _LONGEST]
    return not re.search(rf"\b{re.escape(word)}\b(?!\.)", nearby)
