"""A record's labels, however partial: answers, their places, gold paragraphs and sentences."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mhqa_plugin.corpus import fields
from mhqa_plugin.corpus.text import plain_spaces
from mhqa_plugin.errors import RecordError
from mhqa_plugin.records.contexts import Context
from mhqa_plugin.records.matching import find_answer, same_spelling
from mhqa_plugin.records.question import Fact, Labels, Name, Paragraph, Place, Question

# More marks than annotators make. Each costs a search of its paragraph.
_MOST_PLACES = 20


def labels_of(record: fields.Record, question: Question, context: Context) -> Labels | None:
    answers = fields.answers_of(record)
    if _is_unanswerable(record, answers):
        return Labels(answers=())
    if not answers:
        return None
    listed = fields.first_present(record, "supporting_facts")
    titled = not question.paragraphs or any(p.title is not None for p in question.paragraphs)
    if facts := () if listed is None else parse_facts(listed, numbers_are_titles=titled):
        as_given = _as_in_context(question, [name for name, _ in facts])
        facts = tuple((as_given[name], number) for name, number in facts)
        names = set(as_given.values())
        gold = _named(question, names)
        # Sentence numbers refer to someone's split. For plain text, that split is lost.
        trusted = all(question.paragraphs[index].given_ends is not None for index in gold)
        return Labels(answers, facts if trusted else None, gold, len(names), titles=_titles(names))
    places = tuple(
        dict.fromkeys([*_places(record, question.paragraphs), *_own_places(context, answers[0])])
    )
    if titles := fields.first_present(record, "supporting_titles"):
        titles = fields.as_list(titles, '"supporting_titles"')
        titles = [fields.as_label(title, 'Each of "supporting_titles"') for title in titles]
        names = set(_as_in_context(question, titles).values())
        return Labels(
            answers, None, _named(question, names), len(names), places, titles=_titles(names)
        )
    flagged = tuple(
        index
        for index, item in enumerate(context.objects)
        if _flag(item.get("is_supporting"), "is_supporting")
    )
    gold = flagged or context.positives
    return Labels(answers, None, gold, len(gold), places, by_paragraph=bool(flagged))


def _titles(names: set[Name]) -> tuple[str, ...]:
    return tuple(sorted(name for name in names if isinstance(name, str)))


def _flag(value: Any, key: str) -> bool | None:
    if value in (None, ()) or value != value:
        return None
    if value not in (True, False):
        raise RecordError(f'"{key}" must be true or false, without quotes.')
    return bool(value)


def _is_unanswerable(record: fields.Record, answers: tuple[str, ...]) -> bool:
    columns = record.get("answers")
    return (
        _flag(record.get("is_impossible"), "is_impossible") is True
        or _flag(record.get("answerable"), "answerable") is False
        # The hub's SQuAD 2 has no flag, only empty columns.
        or (isinstance(columns, Mapping) and columns.get("text") == [])
        or {answer.strip(" .").lower() for answer in answers} == {"unanswerable"}
    )


def _as_in_context(question: Question, names: Sequence[Name]) -> dict[Name, Name]:
    """A label's title may differ from its paragraph's in spaces, quotes or Unicode form."""
    titles = [paragraph.title for paragraph in question.paragraphs if paragraph.title]
    absent = {name for name in names if isinstance(name, str)}.difference(titles)
    spelled = {same_spelling(title): title for title in reversed(titles)} if absent else {}
    found: dict[Name, Name] = {name: spelled.get(same_spelling(name), name) for name in absent}
    return {name: found.get(name, name) for name in names}


def _named(question: Question, names: set[Name]) -> tuple[int, ...]:
    gold: dict[tuple[str | None, str], int] = {}
    for index, paragraph in enumerate(question.paragraphs):
        if question.name_of(index) in names:
            # 2WikiMultihopQA repeats paragraphs; the first copy stands for all.
            gold.setdefault((paragraph.title, plain_spaces(paragraph.text)), index)
    return tuple(gold.values())


def _own_places(context: Context, answer: str) -> Iterator[Place]:
    """A paragraph that is given as an object may have an `answer_start` of its own."""
    for index, item in enumerate(context.objects):
        if (given := fields.first_present(item, "answer_start")) is not None:
            start = fields.as_index(given, '"answer_start"')
            if start >= 0 and context.paragraphs[index].text.startswith(answer, start):
                yield index, start, start + len(answer)


def _places(record: fields.Record, paragraphs: tuple[Paragraph, ...]) -> Iterator[Place]:
    """SQuAD's and MRQA's offsets count in the whole context, and are often a little off."""
    if not isinstance(fields.first_present(record, "context", "passage"), str):
        return
    for text, start in fields.marked_answers(record)[:_MOST_PLACES]:
        inside = [i for i, p in enumerate(paragraphs) if (p.offset or 0) <= start]
        if not inside:
            continue
        paragraph = paragraphs[inside[-1]]
        start -= paragraph.offset or 0
        if text == text.strip() and paragraph.text.startswith(text, start):
            yield inside[-1], start, start + len(text)
        elif spans := [match.span() for match in find_answer(text, paragraph.text)]:
            yield inside[-1], *min(spans, key=lambda span: abs(span[0] - start))


def parse_facts(listed: Any, numbers_are_titles: bool = False) -> tuple[Fact, ...]:
    what = '"supporting_facts"'
    if isinstance(listed, Mapping):
        listed = fields.as_rows(listed, ("title", "sent_id"), what)
    facts: list[Fact] = []
    for fact in fields.as_list(listed, what):
        if isinstance(fact, Mapping):
            fact = (fact.get("title"), fact.get("sent_id"))
        if not isinstance(fact, list | tuple) or len(fact) != 2:
            raise RecordError(f"Each of {what} must be a [title, sentence index] pair.")
        name, index = fact
        if type(name) is not int or numbers_are_titles:
            name = fields.as_label(name, f"A title in {what}")
        facts.append((name, fields.as_index(index, f"A sentence index in {what}")))
    return tuple(facts)
