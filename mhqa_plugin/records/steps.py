"""The single hops that 2WikiMultihopQA lists as triples, and MuSiQue as questions."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from mhqa_plugin.corpus import fields
from mhqa_plugin.records.question import Step

_MOST_STEPS = 16


def steps_of(record: fields.Record) -> tuple[Step, ...]:
    """No figure depends on these, so one in an unknown form is passed over."""
    triples, questions = (
        listed[:_MOST_STEPS] if isinstance(listed, list) else []
        for listed in (record.get("evidences"), record.get("question_decomposition"))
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
