"""From a head's scores to an answer, its evidence and its confidence."""

from typing import Any

import numpy as np
import torch
from allennlp.common import FromParams
from allennlp.common.checks import ConfigurationError
from torch import Tensor

from mhqa_plugin.modules import AnswerScores
from mhqa_plugin.modules.batches import TextBatch
from mhqa_plugin.modules.functional import masked_softmax
from mhqa_plugin.modules.reasoners.messages import rounded
from mhqa_plugin.prediction import DraftLine, ScoreParts, Span
from mhqa_plugin.readers.sequence import Reading
from mhqa_plugin.readers.span_labels import ANSWER_TYPES

SUPPORT_RULES = ("chain", "at_least_two", "threshold")


def best_spans(
    start: Tensor, end: Tensor, answerable: Tensor, token_to_node: Tensor, max_length: int
) -> tuple[Tensor, Tensor]:
    """First and last token of the best span within one sentence, in memory linear in length."""

    def ahead(values: Tensor, padding: float) -> Tensor:
        # Shape: (batch_size, num_tokens, max_length)
        padded = torch.nn.functional.pad(values, (0, max_length - 1), value=padding)
        return padded.unfold(1, max_length, 1)

    start, end = (scores.masked_fill(~answerable, -torch.inf) for scores in (start, end))
    spans = start.unsqueeze(-1) + ahead(end, -torch.inf)
    spans = spans.masked_fill(ahead(token_to_node, -1) != token_to_node.unsqueeze(-1), -torch.inf)
    best = spans.flatten(1).argmax(-1)
    return best // max_length, best // max_length + best % max_length


class SpanDecoder(FromParams):
    """A sentence is evidence if its probability exceeds `support_threshold`. The rule adds to that.

    `threshold` adds nothing, as in the papers. `at_least_two` adds the answer's sentence, and the
    best sentence of each of the two most likely paragraphs. `chain` holds to the selector's chain:
    the answer's sentence and the best one of each of its paragraphs, and none from outside.
    """

    def __init__(
        self, max_answer_tokens: int = 30, support: str = "chain", support_threshold: float = 0.5
    ) -> None:
        if support not in SUPPORT_RULES:
            raise ConfigurationError(f"support must be one of {SUPPORT_RULES}, not {support!r}.")
        if max_answer_tokens < 1:
            raise ConfigurationError("max_answer_tokens must be at least 1.")
        self._max_answer_tokens = max_answer_tokens
        self._support = support
        self._support_threshold = support_threshold

    def decode(
        self, scores: AnswerScores, text: TextBatch, readings: list[Reading]
    ) -> list[DraftLine]:
        start, end, answerable = (
            scores.span_start_logits,
            scores.span_end_logits,
            text["answerable"],
        )
        first, last = best_spans(
            start, end, answerable, text["token_to_node"], self._max_answer_tokens
        )

        def at(values: Tensor, positions: Tensor) -> Tensor:
            return values.gather(1, positions.unsqueeze(1)).squeeze(1)

        columns = {
            "first": first,
            "last": last,
            "start": at(start, first),
            "end": at(end, last),
            "span": at(masked_softmax(start, answerable), first)
            * at(masked_softmax(end, answerable), last),
            "types": scores.type_logits.softmax(-1),
            "support": scores.support_logits.sigmoid(),
            "sentence": scores.sentence_scores,
            "paragraph": scores.paragraph_scores,
        }
        arrays = {name: values.detach().cpu().numpy() for name, values in columns.items()}
        return [
            self._prediction({name: values[row] for name, values in arrays.items()}, reading)
            for row, reading in enumerate(readings)
        ]

    def _prediction(self, row: dict[str, Any], reading: Reading) -> DraftLine:
        question, passage = reading.question, reading.passage
        kind = ANSWER_TYPES[row["types"].argmax()]
        answer, confidence, place, node = kind, row["types"].max(), None, None
        parts: ScoreParts = {
            "answer_type": dict(zip(ANSWER_TYPES, map(rounded, row["types"]), strict=True))
        }
        if kind == "span":
            answer, confidence = "", confidence * row["span"]
        if kind == "span" and row["span"] > 0:
            node = passage.token_to_node[row["first"]]
            place = _character_range(reading, node, row["first"], row["last"])
            answer = question.paragraphs[place["paragraph"]].text[place["start"] : place["end"]]
            bonus = row["sentence"][node] + row["paragraph"][node]
            parts |= {
                "token_start": rounded(row["start"] - bonus),
                "token_end": rounded(row["end"] - bonus),
                "sentence": rounded(row["sentence"][node]),
                "paragraph": rounded(row["paragraph"][node]),
                "total": rounded(row["start"] + row["end"]),
            }
        chosen = self._evidence(row["support"], reading, node)
        if kind != "span" and chosen:  # Yes and no lie in no sentence: lead to the best evidence.
            node = max(chosen, key=lambda number: row["support"][number])
        evidence = [passage.nodes[number] for number in chosen]
        return {
            "id": question.id,
            "answer": answer,
            "answer_type": kind,
            "confidence": rounded(confidence),
            "answer_span": place,
            "supporting_facts": [[question.name_of(n.paragraph), n.sentence] for n in evidence],
            "supporting_paragraphs": sorted({question.number_of(n.paragraph) for n in evidence}),
            "paragraphs": [question.name_of(index) for index in reading.selection.read],
            "truncated": reading.truncated,
            "reasoning": {
                "nodes": [
                    {
                        "evidence": number in chosen,
                        "support": rounded(row["support"][number]) if number else None,
                        "sentence_score": rounded(row["sentence"][number]) if number else None,
                        "paragraph_score": rounded(row["paragraph"][number]) if number else None,
                    }
                    for number in range(len(passage.nodes))
                ],
                "answer_node": node,
                "scores": parts,
            },
        }

    def _evidence(self, support: np.ndarray, reading: Reading, answer: int | None) -> list[int]:
        paragraph_of = {n: node.paragraph for n, node in enumerate(reading.passage.nodes) if n}
        chosen = {node for node in paragraph_of if support[node] > self._support_threshold}
        if self._support == "threshold":
            return sorted(chosen)
        best: dict[int, int] = {}
        for node in sorted(paragraph_of, key=lambda node: -support[node]):
            best.setdefault(paragraph_of[node], node)
        chosen |= set() if answer is None else {answer}
        if self._support == "chain" and (chain := reading.selection.chain):
            chosen = {node for node in chosen.union(best.values()) if paragraph_of[node] in chain}
            return sorted(chosen)
        return sorted(chosen.union(list(best.values())[:2]))


def _character_range(reading: Reading, node: int, first: int, last: int) -> Span:
    passage = reading.passage
    paragraph, sentence, *_ = passage.nodes[node]
    offset = reading.question.paragraphs[paragraph].sentence_spans[sentence][0]
    pieces, base = passage.sentences[node].pieces, passage.first_tokens[node]
    start, end = pieces.starts[first - base], pieces.ends[last - base]
    return {"paragraph": paragraph, "start": offset + start, "end": offset + end}
