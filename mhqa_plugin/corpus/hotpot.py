"""HotpotQA, 2WikiMultihopQA (which has its form), and questions that people type."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mhqa_plugin.corpus import fields
from mhqa_plugin.corpus.paragraphs import parse_paragraphs
from mhqa_plugin.corpus.question import Fact, Labels, Question
from mhqa_plugin.corpus.text import plain_spaces
from mhqa_plugin.errors import RecordError


def parse_hotpot(record: fields.Record, record_id: str) -> Question:
    category = record.get("type")
    question = Question(
        id=record_id,
        text=fields.question_text(record, "question"),
        paragraphs=parse_paragraphs(fields.required(record, "context", "paragraphs", "documents")),
        type=category if isinstance(category, str) else None,
    )
    answers = fields.answers_of(record)
    if not answers:
        return question
    listed = fields.first_present(record, "supporting_facts")
    return replace(question, labels=_labels(question, answers, listed))


def parse_2wiki(record: fields.Record, record_id: str) -> Question:
    return replace(parse_hotpot(record, record_id), dataset="2wiki")


def _labels(question: Question, answers: tuple[str, ...], listed: Any) -> Labels:
    titled = any(paragraph.title is not None for paragraph in question.paragraphs)
    facts = () if listed is None else parse_facts(listed, numbers_are_titles=titled)
    if not facts:
        return Labels(answers)
    names = {name for name, _ in facts}
    gold: dict[tuple[str | None, str], int] = {}
    for index, paragraph in enumerate(question.paragraphs):
        if question.name_of(index) in names:
            # 2WikiMultihopQA repeats paragraphs; the first copy stands for all.
            gold.setdefault((paragraph.title, plain_spaces(paragraph.text)), index)
    # Sentence numbers refer to someone's split. For plain text, that split is lost.
    trusted = all(question.paragraphs[index].given_ends is not None for index in gold.values())
    return Labels(answers, facts if trusted else None, tuple(gold.values()), len(names))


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
