"""Widens a span so that it does not mislead: by its "not", its unit, its command or its list.

A model gets these right most of the time. The rules make sure, and only ever add text.
"""

import re

from mhqa_plugin.corpus.text import stems_of
from mhqa_plugin.models.answer_text import AnswerText
from mhqa_plugin.records import Question
from mhqa_plugin.records.wording import asking_part

Range = tuple[int, int]

_NEGATION = r"(?:\b(?:no|not|never|cannot|neither|nor)|n['’]t)"
_NEGATED = re.compile(
    rf"{_NEGATION} (?!only|just|to be confused)"
    r"(?:(?:a|an|any|the|have|be|use|need|support) ){0,2}\Z",
    re.IGNORECASE,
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
_EXCEPTION = re.compile(r",? (?:unless|except|(?:but )?only (?:if|when))\b[^.;\n]*")
_WANTS_ALL = re.compile(
    r"(?i)\bhow (?:do|can|should|would) (?:i|we|you|one)\b|\bhow to\b|\bsteps\b|^list\b"
    r"|\b(?:which|what) (?:are|(?:\w+ ){0,2}\w+[^s\W]s (?:are|do|can|does|must))\b"
)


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


def _with_layout(text: str, start: int, end: int, layout: list[list], wants_all: bool) -> Range:
    for first, stop, kind in layout:
        if not (first < end and start < stop):
            continue
        line = max(text.rfind("\n", 0, start) + 1, first)
        opens_line = start <= first or not text[line:start].strip(" $>")
        if kind == "code" and opens_line and (wants_all or " " in text[start:end]):
            # To the end of its line, or of the lines that continue it.
            rest = re.compile(r"(?:\\\n|[^\n])*").match(text, end - 1, max(stop, end))
            end = rest.end() if rest else end
        elif kind == "list" and wants_all and (opens_line or "\n" in text[start:end]):
            start, end = min(start, first), max(end, stop)
    return start, end


def completed(question: Question, found: AnswerText) -> AnswerText:
    if found.in_title or question.candidates:
        return found
    index, start, end = (found.span[key] for key in ("paragraph", "start", "end"))
    paragraph, asked = question.paragraphs[index], question.text[slice(*asking_part(question.text))]
    text = paragraph.text
    start, end = _with_measure(text, start, end, asked)
    is_denied = _NEGATED.search(text[max(start - 40, 0) : start]) or _DENIED.match(text, end)
    if is_denied and not re.search(rf"(?i){_NEGATION}\b|\bun\w+ed\b", asked):
        start, end = _whole_sentences(paragraph.sentence_spans, start, end)
    passage = question.retrieved[index] if question.retrieved else None
    if passage and passage["text"] == text:
        wants_all = bool(_WANTS_ALL.search(asked.strip()))
        start, end = _with_layout(text, start, end, passage.get("layout", []), wants_all)
    start, end = end - len(text[start:end].lstrip()), start + len(text[start:end].rstrip())
    return AnswerText(text[start:end], {"paragraph": index, "start": start, "end": end}, False)
