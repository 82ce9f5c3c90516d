"""From a head's scores to an answer, its evidence and its confidence."""

from typing import Any

import numpy as np
import torch
from allennlp.common import FromParams
from allennlp.common.checks import ConfigurationError
from torch import Tensor

from mhqa_plugin.dataset_readers.sequence import Reading
from mhqa_plugin.dataset_readers.span_labels import ANSWER_TYPES
from mhqa_plugin.models.alternatives import Guess, alternatives
from mhqa_plugin.models.answer_text import answer_text
from mhqa_plugin.modules import AnswerScores
from mhqa_plugin.modules.batches import TextBatch
from mhqa_plugin.modules.functional import mask_scores, masked_softmax, spread
from mhqa_plugin.modules.heads.chain_score import Calibration, ChainScores, answer_signs
from mhqa_plugin.modules.reasoners.messages import rounded
from mhqa_plugin.prediction import DraftLine, ScoreParts, Span
from mhqa_plugin.records.wording import takes_yes_or_no
from mhqa_plugin.selection.beam_selector import MAX_CHAIN

SUPPORT_RULES = ("chain", "at_least_two", "threshold")


def best_spans(
    start: Tensor, end: Tensor, answerable: Tensor, token_to_node: Tensor, max_length: int
) -> tuple[Tensor, Tensor]:
    """First and last token of the best span, in memory linear in length.

    A span stays among tokens with one number in `token_to_node`, which may number other units.
    """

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
        return self._lines(self._columns(scores, text), readings)

    def _columns(self, scores: AnswerScores, text: TextBatch) -> dict[str, Tensor]:
        start, end, answerable = (
            scores.span_start_logits,
            scores.span_end_logits,
            text["answerable"],
        )
        runs = text["token_to_run"]
        first, last = best_spans(start, end, answerable, runs, self._max_answer_tokens)

        def at(values: Tensor, positions: Tensor) -> Tensor:
            return values.gather(1, positions.unsqueeze(1)).squeeze(1)

        return {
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

    def _lines(self, columns: dict[str, Tensor], readings: list[Reading]) -> list[DraftLine]:
        arrays = {name: values.detach().cpu().numpy() for name, values in columns.items()}
        return [
            self._prediction({name: values[row] for name, values in arrays.items()}, reading)
            for row, reading in enumerate(readings)
        ]

    def _prediction(self, row: dict[str, Any], reading: Reading) -> DraftLine:
        question, passage = reading.question, reading.passage
        has_text = len(passage.nodes) > 1
        choice = row["types"].argmax()
        if choice and not (has_text and takes_yes_or_no(question.text)):
            choice = 0
        kind = ANSWER_TYPES[choice]
        answer, confidence, found, nodes = kind, row["types"][choice], None, []
        parts: ScoreParts = {
            "answer_type": dict(zip(ANSWER_TYPES, map(rounded, row["types"]), strict=True))
        }
        if kind == "span":
            answer, confidence = "", confidence * row["span"]
        if kind == "span" and row["span"] > 0:
            found = answer_text(reading, row["first"], row["last"], self._max_answer_tokens)
            nodes = [passage.token_to_node[row[side]] for side in ("first", "last")]
            answer, parts = found.text, parts | _span_parts(row, nodes)
        chosen = self._evidence(row, reading, nodes)
        # Yes and no lie in no sentence: lead to the best evidence.
        node = nodes[0] if nodes else max(chosen, key=row["support"].__getitem__, default=None)
        evidence = [passage.nodes[number] for number in chosen]
        place = found.span if found and not found.in_title else None
        return {
            "id": question.id,
            "answer": answer,
            "answer_type": kind,
            "confidence": rounded(confidence),
            "answer_span": place,
            "answer_title_span": found.span if found and found.in_title else None,
            "answer_context_span": _in_context(place, reading),
            "supporting_facts": [[question.name_of(n.paragraph), n.sentence] for n in evidence],
            "supporting_sentences": [[n.paragraph, n.sentence] for n in evidence],
            "supporting_paragraphs": sorted({question.number_of(n.paragraph) for n in evidence}),
            "paragraphs": [question.name_of(index) for index in reading.selection.read],
            "paragraph_indices": [int(index) for index in reading.selection.read],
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

    def _evidence(self, row: dict[str, Any], reading: Reading, answer: list[int]) -> list[int]:
        support = row["support"]
        paragraph_of = {n: node.paragraph for n, node in enumerate(reading.passage.nodes) if n}
        chosen = {node for node in paragraph_of if support[node] > self._support_threshold}
        if self._support == "threshold":
            return sorted(chosen)
        best: dict[int, int] = {}
        for node in sorted(paragraph_of, key=lambda node: -support[node]):
            best.setdefault(paragraph_of[node], node)
        chosen.update(answer)
        if self._support == "chain" and (chain := reading.selection.chain):
            chosen = {node for node in chosen.union(best.values()) if paragraph_of[node] in chain}
            return sorted(chosen)
        return sorted(chosen.union(list(best.values())[:2]))


def _span_parts(row: dict[str, Any], nodes: list[int]) -> ScoreParts:
    """`nodes` hold the first token and the last. Where they differ, `sentence` is their mean."""
    bonus = row["sentence"][nodes] + row["paragraph"][nodes]
    return {
        "token_start": rounded(row["start"] - bonus[0]),
        "token_end": rounded(row["end"] - bonus[1]),
        "sentence": rounded(row["sentence"][nodes].mean()),
        "paragraph": rounded(row["paragraph"][nodes[0]]),
        "total": rounded(row["start"] + row["end"]),
    }


def _in_context(span: Span | None, reading: Reading) -> list[int] | None:
    if span is None or (offset := reading.question.paragraphs[span["paragraph"]].offset) is None:
        return None
    return [offset + span["start"], offset + span["end"]]


class ChainDecoder(SpanDecoder):
    """The chain is the answer's paragraph and those more probable than `chain_threshold`, four
    at most. Its evidence is each one's sentences above `support_threshold`, or else its best.

    Below `min_answerable`, or over a corpus `min_answerable_retrieved`, the answer is none.
    `answerable_shift` moves that probability's log-odds.
    """

    def __init__(
        self,
        max_answer_tokens: int = 30,
        support_threshold: float = 0.5,
        chain_threshold: float = 0.5,
        min_answerable: float = 0.5,
        answerable_shift: float = 0.0,
        min_answerable_retrieved: float | None = None,
    ) -> None:
        super().__init__(max_answer_tokens, support_threshold=support_threshold)
        retrieved = min_answerable if min_answerable_retrieved is None else min_answerable_retrieved
        if not all(0 <= value <= 1 for value in (chain_threshold, min_answerable, retrieved)):
            raise ConfigurationError("chain_threshold and min_answerable must be from 0 to 1.")
        self._chain_threshold = chain_threshold
        self._min_answerable = min_answerable
        self._min_retrieved = retrieved
        self._answerable_shift = answerable_shift
        self.abstains = True

    def decode_chains(
        self,
        scores: ChainScores,
        text: TextBatch,
        readings: list[Reading],
        calibration: Calibration,
    ) -> tuple[list[DraftLine], Tensor]:
        """The lines, and the features that their confidence was made from."""
        columns = self._columns(scores.answer, text)
        types = columns["types"]
        may_affirm = types.new_tensor([takes_yes_or_no(r.question.text) for r in readings]) > 0
        affirms = may_affirm & (types.argmax(-1) > 0)
        guess = torch.where(affirms, types.amax(-1), types[:, 0] * columns["span"])
        logits = torch.stack([scores.answerable_logits, guess.logit(eps=1e-4)], dim=-1)
        features = torch.cat([logits, answer_signs(scores.answer, text)], dim=-1).detach()
        in_chain = spread(scores.chain_logits.sigmoid(), text["node_to_paragraph"])
        columns |= {
            "in_chain": in_chain,
            "starts": scores.answer.span_start_logits,
            "ends": scores.answer.span_end_logits,
            "allowed": text["answerable"],
            "runs": text["token_to_run"],
            "support_if_in_chain": columns["support"],
            "support": columns["support"] * in_chain,
            **calibration(features, self._answerable_shift)._asdict(),
        }
        return self._lines(columns, readings), features

    def span_log_probability(self, scores: AnswerScores, text: TextBatch) -> Tensor:
        """Of the best span's first and last token. Shape: (batch_size,)"""
        sides, allowed = (scores.span_start_logits, scores.span_end_logits), text["answerable"]
        places = best_spans(*sides, allowed, text["token_to_run"], self._max_answer_tokens)
        start, end = (
            mask_scores(logits, allowed).log_softmax(-1).gather(1, place.unsqueeze(1))
            for logits, place in zip(sides, places, strict=True)
        )
        return (start + end).squeeze(1)

    def _prediction(self, row: dict[str, Any], reading: Reading) -> DraftLine:
        line = super()._prediction(row, reading)
        guess = line["answer"]
        line["best_guess"] = guess
        line["answerable"] = rounded(row["answerable"]) if guess else 0.0
        line["confidence"] = rounded(row["right"]) if guess else 0.0
        least = self._min_retrieved if reading.question.retrieved else self._min_answerable
        if not guess or (self.abstains and line["answerable"] < least):
            line["answer"], line["answer_type"] = "", "none"
            line["answer_span"] = line["answer_title_span"] = line["answer_context_span"] = None
        if reading.question.retrieved is not None:
            guesses = self._guesses(row, reading) if line["answer_type"] == "span" else []
            found = alternatives(line, reading, guesses, self._max_answer_tokens) if guesses else ()
            line["alternatives"] = list(found)
        return line

    def _guesses(self, row: dict[str, Any], reading: Reading) -> list[Guess]:
        """The best span of each paragraph, and first that of the answer's."""
        nodes, owners = reading.passage.nodes, np.array(reading.passage.token_to_node)
        paragraphs = np.array([node.paragraph for node in nodes])[owners]
        order = list(dict.fromkeys([paragraphs[row["first"]], *(n.paragraph for n in nodes[1:])]))
        starts, ends, allowed, runs = (
            torch.from_numpy(row[name][: len(owners)]).expand(len(order), -1)
            for name in ("starts", "ends", "allowed", "runs")
        )
        allowed = allowed & torch.from_numpy(paragraphs == np.array(order)[:, None])
        spans = zip(*best_spans(starts, ends, allowed, runs, self._max_answer_tokens), strict=True)
        return [
            Guess(
                int(index),
                int(a),
                int(b),
                float(starts[0, a] + ends[0, b] - 2 * row["paragraph"][owners[a]]),
            )
            for index, own, (a, b) in zip(order, allowed, spans, strict=True)
            if own.any()
        ]

    def _evidence(self, row: dict[str, Any], reading: Reading, answer: list[int]) -> list[int]:
        paragraphs: dict[int, list[int]] = {}
        for number, node in enumerate(reading.passage.nodes[1:], 1):
            paragraphs.setdefault(node.paragraph, []).append(number)
        support, chosen = row["support_if_in_chain"], set(answer)

        def probability(own: list[int]) -> float:
            return row["in_chain"][own[0]] + (not chosen.isdisjoint(own))

        for place, own in enumerate(sorted(paragraphs.values(), key=probability, reverse=True)):
            if place == 0 or (place < MAX_CHAIN and probability(own) > self._chain_threshold):
                chosen.update(node for node in own if support[node] > self._support_threshold)
                if chosen.isdisjoint(own):
                    chosen.add(max(own, key=support.__getitem__))
        return sorted(chosen)
