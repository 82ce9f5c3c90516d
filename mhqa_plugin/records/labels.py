"""A record's labels, however partial: answers, their places, the evidence, and each hop."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from mhqa_plugin.corpus import fields
from mhqa_plugin.corpus.text import plain_spaces, words
from mhqa_plugin.errors import RecordError
from mhqa_plugin.records.layouts import ANSWER_KEYS
from mhqa_plugin.records.matching import find_answer, find_words, same_spelling
from mhqa_plugin.records.paragraphs import Context
from mhqa_plugin.records.question import Fact, Labels, Name, Paragraph, Place, Question, Step

# More marks than annotators make. Each costs a search of its paragraph.
_MOST_PLACES = 20
_MOST_STEPS = 16


def labels_of(record: fields.Record, question: Question, context: Context) -> Labels | None:
    answers = answers_of(record)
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
    labels = Labels(answers, None, gold, len(gold), places, by_paragraph=bool(flagged))
    if gold or not (quotes := quotes_of(record)):
        return labels
    texts = [(str((p.fields or {}).get("source")), p.text) for p in question.paragraphs]
    return with_quoted(replace(labels, quotes=quotes), texts)


def quotes_of(record: fields.Record) -> tuple[tuple[str, str], ...] | None:
    """Pairs of a file's name and a quotation. None if `evidence` is in some other form."""
    given, quotes = fields.first_present(record, "evidence") or [], []
    for item in given[:_MOST_PLACES] if isinstance(given, list | tuple) else [given]:
        own = item if isinstance(item, Mapping) else {"quote": item}
        if not (isinstance(quote := own.get("quote"), str) and words(quote)):
            return None
        quotes.append((str(fields.first_present(own, "source", "file") or ""), quote))
    return tuple(quotes)


def with_quoted(labels: Labels, paragraphs: Sequence[tuple[str, str]]) -> Labels:
    """Of the paragraphs, each a file's name and a text, the first with a quotation's words is gold.

    One from the file that the quotation names comes before the others.
    """
    places, missed = [], 0
    for source, quote in labels.quotes:
        holders = [
            (index, *span)
            for index, (_, text) in enumerate(paragraphs)
            for span in find_words(quote, text)[:1]
        ]
        named = [own for own in holders if f"/{paragraphs[own[0]][0]}".endswith(f"/{source}")]
        places += (named or holders)[:1]
        missed += not holders
    gold = tuple(dict.fromkeys(index for index, _, _ in places))
    return replace(labels, gold=gold, num_gold=len(gold) + missed, quoted=tuple(places))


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
        or (not answers and [] in (columns, record.get("golden_answers")))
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
    for text, start in marked_answers(record)[:_MOST_PLACES]:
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


def answers_of(record: fields.Record) -> tuple[str, ...]:
    """The answer and its aliases; empty for a record without labels."""
    given = fields.first_present(record, *ANSWER_KEYS, "detected_answers")
    answers = [text for item in _answer_items(given) for text in _texts_of(item)]
    answers = [("no", "yes")[answer] if type(answer) is bool else answer for answer in answers]
    answers += fields.as_list(record.get("answer_aliases") or [], '"answer_aliases"')
    texts = (fields.as_label(answer, '"answer"') for answer in answers if answer is not None)
    return tuple(dict.fromkeys(text for text in texts if text.strip()))


def marked_answers(record: fields.Record) -> list[tuple[str, int]]:
    """Each answer that comes with a place, as its text and its start in the context."""
    context, marked = fields.first_present(record, "context", "passage"), []
    for item in _answer_items(fields.first_present(record, "detected_answers", "answers")):
        if not isinstance(item, Mapping):
            continue
        spans = item.get("char_spans") or []
        if isinstance(spans, Mapping):
            spans = fields.as_rows(spans, ("start", "end"), '"char_spans"')
        for span in fields.as_list(spans, '"char_spans"'):
            if not isinstance(span, list | tuple) or len(span) != 2:
                raise RecordError('Each of "char_spans" must be a [start, end] pair.')
            start, last = (fields.as_index(place, 'A place in "char_spans"') for place in span)
            marked.append((context[start : last + 1], start))  # MRQA includes the end.
        if (given := fields.first_present(item, "answer_start")) is not None and item.get("text"):
            marked.append(
                (
                    fields.as_label(item["text"], '"answer"'),
                    fields.as_index(given, '"answer_start"'),
                )
            )
    return [(text, start) for text, start in marked if text.strip() and start >= 0]


def _answer_items(given: Any) -> list[Any]:
    """The hub keeps a list of objects as an object of lists."""
    if isinstance(given, Mapping) and isinstance(given.get("text"), list):
        columns = {key: column for key, column in given.items() if isinstance(column, list)}
        rows = zip_longest(*columns.values())
        return [dict(zip(columns, row, strict=True)) for row in rows]
    return list(given) if isinstance(given, list | tuple) else [given]


def _texts_of(item: Any) -> list[Any]:
    if not isinstance(item, Mapping) or not item.keys() & {"text", "spans"}:
        return [item]
    if "text" in item:
        return [item["text"]]
    # IRCoT keeps DROP's form: spans, or else a number, or else a date.
    date = item["date"] if isinstance(item.get("date"), Mapping) else {}
    written = " ".join(str(date[part]) for part in ("day", "month", "year") if date.get(part))
    return fields.as_list(item["spans"] or [item.get("number") or written], '"spans"')


def steps_of(record: fields.Record) -> tuple[Step, ...]:
    """No figure depends on these, so one in an unknown form is passed over."""
    triples, questions = (
        listed[:_MOST_STEPS] if isinstance(listed, list) else []
        for listed in (
            record.get("evidences"),
            fields.first_present(record, "question_decomposition", "steps"),
        )
    )
    return (*_from_triples(triples), *_from_questions(questions))


def _are_texts(*parts: object) -> bool:
    return all(isinstance(part, str) and part.strip() for part in parts)


def _of_triple(subject: str, relation: str, answer: str) -> Step:
    return Step(f"What is the {relation} of {subject}?", answer, subject, relation)


def _from_triples(listed: list[Any]) -> Iterator[Step]:
    for triple in listed:
        if isinstance(triple, list) and len(triple) == 3 and _are_texts(*triple):
            yield _of_triple(*triple)


def _from_questions(listed: list[Any]) -> Iterator[Step]:
    """`#1` stands for the first step's answer, and `A >> b` asks for the b of A."""
    answers: dict[str, str] = {}
    for number, step in enumerate(listed, 1):
        if isinstance(step, Mapping) and _are_texts(step.get("question"), step.get("answer")):
            text = re.sub(r"#\d+", lambda match: answers.get(match[0], match[0]), step["question"])
            answers[f"#{number}"] = answer = step["answer"]
            subject, arrow, relation = map(str.strip, text.partition(">>"))
            yield _of_triple(subject, relation, answer) if arrow else Step(text, answer)
