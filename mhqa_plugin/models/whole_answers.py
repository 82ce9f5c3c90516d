"""Widens a span so that it does not mislead: by its "not", its unit, its command or its list.

A model gets these right most of the time. The rules make sure, and only ever add text.
"""

import re
from itertools import pairwise

from mhqa_plugin.corpus.text import stems_of
from mhqa_plugin.models.answer_text import AnswerText
from mhqa_plugin.records import Paragraph, Question
from mhqa_plugin.records.wording import asking_part, is_keywords

Range = tuple[int, int]

_NEGATION = r"(?i:\b(?:no|not|never|cannot|neither|nor)|n['’]t)"
_NEGATED = re.compile(
    rf"{_NEGATION} (?!only|just|to be confused|\w+ than)"
    r"(?:(?!(?:but|until|before|after|without|unless|except|and|so|by|in|on)\b)[a-z]+ ){0,3}\Z"
)
_DENIED = re.compile(r" (?:is|are|was|were)(?: not| no longer| never|n['’]t) (?:\w+ed|available)\b")
_LIMIT = re.compile(
    r"(?i)\b(?:up to|at least|at most|(?:no|not) (?:more|less|fewer|later|earlier|longer) than) \Z"
)
_NUMBER_LAST = re.compile(
    r"(?i)(?:\d|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve))\Z"
)
_UNIT = re.compile(
    r"%|[ -]?(?:(?:business |working |calendar )?(?:second|minute|hour|day|week|month|year)s?"
    r"|percent|per cent|thousand|million|billion|euros?|dollars?|pounds?|cents?"
    r"|feet|miles?|met(?:er|re)s?|[KMGT]i?B|[kcm]m|kg|ms|°[CF]|[ap]m)\b"
)
_EXCEPTION = re.compile(r",? (?:unless|except|(?:but )?only (?:if|when))\b(?:[^.;\n]|\.(?=\w))*")
_WANTS_ALL = re.compile(
    r"(?i)\bhow (?:do|can|should|would) (?:i|we|you|one)\b|\bhow to\b|\bsteps\b|^list\b"
    r"|\bwhat (?:\w+ ){1,4}(?:i|we) (?:\w+ ){0,2}do\b"
    r"|\b(?:which|what) (?:\w+ ){0,2}\w+[^s\W]s (?:are|do|can|does|must|should)\b"
)
_WHY = re.compile(r"(?i)why\b|how come\b")
_HOW = re.compile(r"(?i)how (?:do|does|can|should|would|to)\b")
_COMMAND = re.compile(r"(?i)\bcomm?and\b")
_ADDRESS = re.compile(r"https?://[^\s<>()\[\]\"]*[\w/=]")
_CONSEQUENCE = re.compile(
    r"\s*(?:Therefore|Thus|Hence|So|As a result|For this reason|That is why)\b"
)
_SEQUEL = re.compile(r"\s*(?:Then|Next|After that|Finally)\b")
_REST_OF_COMMAND = re.compile(r"(?:\\\n|[^\n])*")
_BEFORE_ITEM = re.compile(r" *(?:-|\w{1,3}[.)])? *")
# In characters, and in words.
_LONGEST_LIST, _MOST_WORDS = 700, 80


def _with_measure(text: str, start: int, end: int, asked: str) -> Range:
    """A unit that the question says need not be said again."""
    unit = _NUMBER_LAST.search(text[start:end]) and _UNIT.match(text, end)
    is_year = re.fullmatch(r"(?:1\d|20)\d\d", text[start:end])
    if unit and not is_year and not stems_of(unit[0]) & stems_of(asked):
        end = unit.end()
    if (limit := _LIMIT.search(text[:start])) and not re.search(
        r"(?i)max|min|most|least|limit", asked
    ):
        start = limit.start()
    return start, exception.end() if (exception := _EXCEPTION.match(text, end)) else end


def _whole_sentences(sentences: tuple[Range, ...], start: int, end: int) -> Range:
    own = [(first, stop) for first, stop in sentences if first < end and start < stop]
    return own[0][0], own[-1][1]


def _with_code(text: str, start: int, end: int, code: list[Range], wants_all: bool) -> Range:
    """A command runs to the end of its line, or of the lines that continue it."""
    for first, stop in code:
        line = max(text.rfind("\n", 0, start) + 1, first)
        opens_line = start <= first or not text[line:start].strip(" $>")
        if first < end <= stop and opens_line and (wants_all or " " in text[start:end]):
            rest = _REST_OF_COMMAND.match(text, end - 1, stop)
            end = rest.end() if rest else end
    return start, end


def _with_address(text: str, start: int, end: int) -> Range:
    address = _ADDRESS.match(text, start)
    return start, max(end, address.end()) if address else end


def _with_cause(paragraph: Paragraph, start: int, end: int) -> Range:
    """A sentence that opens with "therefore" has its reason in the one before."""
    for (first, _), (second, stop) in pairwise(paragraph.sentence_spans):
        if second <= start < stop and _CONSEQUENCE.match(paragraph.text, second):
            return first, end
    return start, end


def _with_list(text: str, start: int, end: int, lists: list[Range]) -> Range:
    """The list that it lies in or leads into. A long one is a page's layout, unless numbered."""
    for first, stop in lists:
        is_one_thing = stop - first < _LONGEST_LIST or text[first].isdigit()
        if is_one_thing and start < stop and not text[end:first].strip(": \n"):
            start, end = min(start, first), max(end, stop)
    return start, end


def _with_rest(paragraph: Paragraph, start: int, end: int) -> Range:
    """Instructions seldom end with their first sentence."""
    for first, stop in paragraph.sentence_spans:
        whole = paragraph.text[start:stop].strip()
        goes_on = "\n\n" not in whole or _SEQUEL.match(paragraph.text, first)
        if first == end and goes_on and len(whole.split()) < _MOST_WORDS:
            end = stop
    return start, end


def completed(question: Question, found: AnswerText, is_long: bool) -> AnswerText:
    """`is_long` says whether the model takes the question to want more than a phrase."""
    if found.in_title or question.candidates:
        return found
    index, start, end = found.span["paragraph"], found.span["start"], found.span["end"]
    paragraph, asked = question.paragraphs[index], question.text[slice(*asking_part(question.text))]
    text, passage = paragraph.text, question.retrieved[index] if question.retrieved else None
    layout = passage.get("layout", ()) if passage and passage["text"] == text else ()
    code, lists = ([(a, b) for a, b, own in layout if own == kind] for kind in ("code", "list"))
    is_code = any(first <= start and end <= stop for first, stop in code)
    wants_all = bool(_WANTS_ALL.search(asked.strip())) or is_keywords(question.text)
    if is_code and _COMMAND.search(asked):
        start -= len(text[text.rfind("\n", 0, start) + 1 : start].lstrip(" $>"))
    start, end = _with_code(text, *_with_address(text, start, end), code, wants_all)
    if not is_code:
        start, end = _with_measure(text, start, end, asked)
        denial = _NEGATED.search(text[max(start - 60, 0) : start]) or _DENIED.match(text, end)
        is_denied = denial and not re.search(rf"(?i){_NEGATION}\b|\bun\w+ed\b", asked)
        is_clause = len(found.text.split()) > 3
        wants_reason = _WHY.match(asked.strip()) and is_clause
        wants_way = _HOW.match(asked.strip()) and is_clause
        if wants_reason:
            start, end = _with_cause(paragraph, start, end)
        if (
            is_denied
            or wants_reason
            or wants_way
            or is_keywords(question.text)
            or (is_long and wants_all)
        ):
            start, end = _whole_sentences(paragraph.sentence_spans, start, end)
        opens_item = _BEFORE_ITEM.fullmatch(text, text.rfind("\n", 0, start) + 1, start)
        if is_long or (wants_all and opens_item):
            start, end = _with_list(text, start, end, lists)
        if is_long and wants_all:
            start, end = _with_rest(paragraph, start, end)
    start, end = end - len(text[start:end].lstrip()), start + len(text[start:end].rstrip())
    return AnswerText(text[start:end], {"paragraph": index, "start": start, "end": end}, False)
