"""The passages that were retrieved for a question, and the hops through them."""

from dataclasses import dataclass
from itertools import pairwise
from urllib.parse import urlencode

from mhqa_plugin.explain.cited_answer import hops_of, way_to, where
from mhqa_plugin.explain.page.context import Marked, marked_sentence, marked_title
from mhqa_plugin.prediction import PredictionLine
from mhqa_plugin.records import Question


@dataclass(frozen=True)
class Found:
    """One passage."""

    # Among those retrieved.
    index: int
    # Its file, line or page, and heading.
    place: str
    way: str
    chance: float
    read: bool
    gold: bool
    # Empty unless the answer stands there.
    title: list[Marked]
    # Each with whether it is evidence.
    sentences: list[tuple[list[Marked], bool]]
    # Where `mhqa serve` shows it in its file.
    address: str


@dataclass(frozen=True)
class Retrieval:
    # Best first.
    passages: list[Found]
    # Those that lead to the answer, in their order.
    hops: list[Found]
    # For each hop, the names that its evidence shares with the one before, or with the question.
    links: list[list[str]]


def describe_retrieval(question: Question, prediction: PredictionLine) -> Retrieval | None:
    if question.retrieved is None:
        return None
    passages, in_title = [], prediction.get("answer_title_span")
    for index, passage in enumerate(question.retrieved):
        spans = question.paragraphs[index].sentence_spans
        evidence = [n for place, n in prediction["supporting_sentences"] if place == index]
        query = {"file": passage["source"], "passage": passage.get("number", 0)}
        query |= {"start": spans[evidence[0]][0], "end": spans[evidence[-1]][1]} if evidence else {}
        has_answer = in_title and in_title["paragraph"] == index
        passages.append(
            Found(
                index=index,
                place=where(passage),
                way=way_to(passage),
                chance=passage["chance"],
                read=index in prediction["paragraph_indices"],
                gold=bool(question.labels and index in question.labels.gold),
                title=marked_title(question, prediction, index) if has_answer else [],
                sentences=[
                    (marked_sentence(question, prediction, index, n), n in evidence)
                    for n in range(len(spans))
                ],
                address=f"source?{urlencode(query)}#here",
            )
        )
    hops = hops_of(prediction)
    return Retrieval(passages, [passages[index] for index in hops], _links(prediction, hops))


def _links(prediction: PredictionLine, hops: list[int]) -> list[list[str]]:
    nodes, path = prediction["reasoning"]["nodes"], prediction["reasoning"]["path"]
    names: dict[int | None, set[str]] = {place: set() for place in (None, *hops)}
    for number, node in enumerate(nodes):
        if node["evidence"] or number in (0, *path):
            names[node["paragraph"]].update(node["entities"])
    return [sorted(names[before] & names[place]) for before, place in pairwise(names)]
