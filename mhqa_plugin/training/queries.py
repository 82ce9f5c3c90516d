"""Makes records in WikiHop's form from the triples of 2WikiMultihopQA or the steps of MuSiQue."""

import re
from collections.abc import Iterator
from itertools import permutations
from random import Random
from typing import TypedDict

from mhqa_plugin.graphs import RuleRecognizer
from mhqa_plugin.graphs.recognizer import entity_key
from mhqa_plugin.records import Question
from mhqa_plugin.records.matching import find_answer

_DATE = re.compile(r"\b(?:\d\d? [A-Z][a-z]+ \d{4}|[A-Z][a-z]+ \d\d?, \d{4})\b")
_MOST_DISTRACTORS = 15


class Query(TypedDict):
    id: str
    query: str
    answer: str
    candidates: list[str]
    supports: list[str]


def _asked(question: Question) -> Iterator[tuple[str, str, str]]:
    """Relation, subject and answer of each two triples in a row, and of each one in no such row."""
    triples = [step for step in (question.labels.steps if question.labels else ()) if step.relation]
    rows = [(a, b) for a, b in permutations(triples, 2) if a.answer == b.subject]
    for first, second in rows:
        yield f"{second.relation} of the {first.relation}", first.subject, second.answer
    for step in triples:
        if not any(step in row for row in rows):
            yield step.relation, step.subject, step.answer


def queries_of(question: Question) -> Iterator[Query]:
    """Distractors are the documents' other dates if the answer is a date, or else their names."""
    texts = list(dict.fromkeys(" ".join(map(str.strip, p.sentences)) for p in question.paragraphs))
    found = zip(texts, RuleRecognizer().find(texts), strict=True)
    names = [text[mention.start : mention.end] for text, mentions in found for mention in mentions]
    dates = [date for text in texts for date in _DATE.findall(text)]
    for number, (relation, subject, answer) in enumerate(_asked(question), 1):
        if not all(any(find_answer(part, text) for text in texts) for part in (subject, answer)):
            continue
        alike = (
            dates
            if _DATE.fullmatch(answer)
            else [n for n in names if n.isdigit() == answer.isdigit()]
        )
        taken = entity_key(answer), entity_key(subject)
        distractors = {
            key: name.lower()
            for key, name in zip(map(entity_key, alike), alike, strict=True)
            if not any(key in other or other in key for other in taken)
        }
        if distractors:
            random = Random(f"{question.id} {number}")
            chosen = random.sample(
                list(distractors.values()), min(len(distractors), _MOST_DISTRACTORS)
            )
            yield {
                "id": f"{question.id}-{number}",
                "query": f"{'_'.join(relation.split())} {subject}".lower(),
                "answer": answer.lower(),
                "candidates": sorted([answer.lower(), *chosen]),
                "supports": texts,
            }
