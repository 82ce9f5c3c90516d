"""Reads prediction files, and pairs their lines with gold questions."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

from more_itertools import all_equal, map_reduce

from mhqa_plugin.corpus import fields
from mhqa_plugin.corpus.files import file_values
from mhqa_plugin.errors import InputError, RecordError
from mhqa_plugin.prediction import ScoredParts, StoredLine
from mhqa_plugin.records import Question
from mhqa_plugin.records.labels import parse_facts
from mhqa_plugin.storage.migrations import upgraded_prediction
from mhqa_plugin.storage.sources import Source, resolve

_OF_PASSAGE = {"title", "heading", "text"}


def read_predictions(source: Source) -> Iterator[StoredLine]:
    """The scored parts of `allennlp predict`'s lines, or of a leaderboard's file."""
    for name, path in resolve(source):
        for number, value in enumerate(file_values(name, path), 1):
            try:
                yield from map(_checked, _lines(value))
            except RecordError as error:
                raise InputError(f"{name}, record {number}: {error}") from None


def _lines(value: Any) -> Iterator[Mapping[str, Any]]:
    if isinstance(value, RecordError):
        raise value
    if not isinstance(value, Mapping):
        raise RecordError(f"A prediction must be an object, not {fields.kind_of(value)}.")
    if "predicted_answer" in value:  # MuSiQue's form.
        chosen = value.get("predicted_support_idxs")
        yield {
            "id": value.get("id"),
            "answer": value["predicted_answer"],
            "supporting_paragraphs": chosen,
            "answer_type": "none" if value.get("predicted_answerable") is False else None,
        }
        return
    if not value.keys() & {"id", "_id", "answer", "question", "query"}:  # WikiHop's.
        yield from ({"id": key, "answer": answer} for key, answer in value.items())
        return
    if not isinstance(value.get("answer"), Mapping):
        yield upgraded_prediction(value)
        return
    answers, facts = value["answer"], value.get("sp", {})
    if not isinstance(facts, Mapping):
        raise RecordError('"sp" must map each id to its supporting facts.')
    for key in {**answers, **facts}:
        yield {"id": key, "answer": answers.get(key), "supporting_facts": facts.get(key)}


def _checked(line: Mapping[str, Any]) -> StoredLine:
    if "question" in line or "query" in line:
        raise RecordError("This is a question, not a prediction. Are the two files swapped?")
    if line.get("id") is None:
        raise RecordError('"id" is missing.')
    checked: dict[str, Any] = {"id": fields.as_label(line["id"], '"id"')}
    if isinstance(line.get("dataset"), str):
        checked["dataset"] = line["dataset"]
    if line.get("answer") is not None:
        checked["answer"] = fields.as_label(line["answer"], '"answer"')
    if line.get("answer_type") == "none":
        checked["answer_type"] = "none"
    if isinstance(guess := line.get("best_guess"), str):
        if type(line.get("confidence")) not in (int, float):
            raise RecordError('Beside "best_guess", "confidence" must be a number.')
        checked["best_guess"], checked["confidence"] = guess, line["confidence"]
    if line.get("supporting_facts") is not None:
        checked["supporting_facts"] = parse_facts(line["supporting_facts"])
    if line.get("supporting_paragraphs") is not None:
        listed = fields.as_list(line["supporting_paragraphs"], '"supporting_paragraphs"')
        checked["supporting_paragraphs"] = [fields.as_index(n, "A paragraph") for n in listed]
    if line.get("retrieved") is not None:
        checked["retrieved"] = fields.as_list(line["retrieved"], '"retrieved"')
        if not all(isinstance(p, dict) and p.keys() >= _OF_PASSAGE for p in checked["retrieved"]):
            raise RecordError('"retrieved" is not as `allennlp predict` writes it.')
    return cast(StoredLine, checked)


def paired(questions: Sequence[Question], predictions: Iterable[StoredLine]) -> list[ScoredParts]:
    """Each question's prediction, or {} where it has none.

    A question that is given twice, as in MuSiQue-Full, pairs up in order.
    """
    waiting: dict[str, deque[ScoredParts]] = defaultdict(deque)
    for prediction in predictions:
        waiting[prediction["id"]].append(prediction)
    for name, own in map_reduce(questions, lambda question: question.id).items():
        if not all_equal(question.text for question in own):
            raise InputError(f"Several questions have the id {name}. Give each its own.")
        if len(waiting[name]) > len(own) and not all_equal(waiting[name]):
            raise InputError(f"There are differing predictions for the id {name}.")
    return [waiting[q.id].popleft() if waiting[q.id] else {} for q in questions]
