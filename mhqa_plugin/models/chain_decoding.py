"""From the `multi_hop` model's scores to an answer or none, its chain and its confidence."""

from typing import Any, NamedTuple

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError
from torch import Tensor

from mhqa_plugin.dataset_readers.sequence import Reading
from mhqa_plugin.models.alternatives import Guess, alternatives
from mhqa_plugin.models.answer_text import AnswerText, answer_text
from mhqa_plugin.models.candidates import best_mention, with_candidates
from mhqa_plugin.models.comparing import compared
from mhqa_plugin.models.confidence import Calibration, confidence_features
from mhqa_plugin.models.span_decoding import SpanDecoder, may_affirm
from mhqa_plugin.models.span_search import best_spans, consensus, contenders
from mhqa_plugin.models.whole_answers import completed
from mhqa_plugin.modules.batches import TextBatch
from mhqa_plugin.modules.functional import spread
from mhqa_plugin.modules.heads.chain_score import ChainScores
from mhqa_plugin.modules.reasoners.messages import rounded
from mhqa_plugin.prediction import DraftLine
from mhqa_plugin.records import Question
from mhqa_plugin.records.wording import is_keywords
from mhqa_plugin.selection.beam_selector import MAX_CHAIN

# Where the config gives no threshold: with a `FormHead`, and without.
MIN_CONFIDENCE, MIN_ANSWERABLE = 0.3, 0.5
# In tokens. An alternative is no longer, and a longer code or address is given whole.
_LONGEST_PHRASE = 30
# About how often a comparison that the quantities decide is right, if it has an answer.
_DECIDED = 0.8


class Decoded(NamedTuple):
    lines: list[DraftLine]
    # What their confidence was made from. Shape: (batch_size, num_features)
    features: Tensor
    # The first and last token of each best span. Shape: (batch_size,)
    first: Tensor
    last: Tensor


class ChainDecoder(SpanDecoder):
    """The chain is the answer's paragraph and those more probable than `chain_threshold`, four
    at most. Its evidence is each one's sentences above `support_threshold`, or else its best.

    The answer is none if its confidence is below `min_confidence`, or if the probability that there
    is one is below `min_answerable`, or over a corpus `min_answerable_retrieved`.
    `answerable_shift` moves that probability's log-odds.
    """

    def __init__(
        self,
        max_answer_tokens: int = 30,
        support_threshold: float = 0.5,
        chain_threshold: float = 0.5,
        min_answerable: float | None = None,
        answerable_shift: float = 0.0,
        min_answerable_retrieved: float | None = None,
        min_confidence: float | None = None,
    ) -> None:
        super().__init__(max_answer_tokens, support_threshold=support_threshold)
        retrieved = min_answerable if min_answerable_retrieved is None else min_answerable_retrieved
        thresholds = chain_threshold, min_answerable, retrieved, min_confidence
        if not all(value is None or 0 <= value <= 1 for value in thresholds):
            raise ConfigurationError(
                "chain_threshold, min_answerable and min_confidence must be from 0 to 1."
            )
        self._chain_threshold = chain_threshold
        self._min_answerable = min_answerable
        self._min_retrieved = retrieved
        self._min_confidence = min_confidence
        self.answerable_shift = answerable_shift

    def abstain_below(self, min_confidence: float) -> None:
        """This threshold takes the place of all others."""
        self._min_answerable = self._min_retrieved = None
        self._min_confidence = min_confidence

    def thresholds(self, question: Question, has_forms: bool) -> tuple[float, float]:
        """The least `answerable` and the least `confidence` of an answer that is given."""
        if question.min_confidence is not None:
            return 0.0, question.min_confidence
        answerable = self._min_retrieved if question.retrieved else self._min_answerable
        if answerable is None and self._min_confidence is None:
            return (0.0, MIN_CONFIDENCE) if has_forms else (MIN_ANSWERABLE, 0.0)
        return answerable or 0.0, self._min_confidence or 0.0

    def decode_chains(
        self,
        scores: ChainScores,
        text: TextBatch,
        readings: list[Reading],
        calibration: Calibration,
    ) -> Decoded:
        answer = scores.answer
        first, last, likeness = self._spans(scores, text, readings)
        decided = torch.zeros_like(answer.support_logits, dtype=torch.bool)
        for row, decision in enumerate(map(compared, readings) if likeness is not None else ()):
            if decision and likeness is not None:
                first[row], last[row], likeness[row] = *decision[:2], _DECIDED
                decided[row, list(decision.nodes)] = True
        columns = self._columns(answer, text, first, last)
        types = columns["types"]
        is_open = types.new_tensor([may_affirm(reading) for reading in readings]) > 0
        is_open &= ~decided.any(-1)
        if likeness is None or scores.long_logits is None:
            affirms, verdict = is_open & (types.argmax(-1) > 0), types.amax(-1)
            guess = types[:, 0] * columns["span"]
        else:
            is_open &= is_open.new_tensor([not is_keywords(r.question.text) for r in readings])
            affirms = is_open & (types[:, 0] < 0.5)
            verdict = answer.type_logits[:, 1:].softmax(-1).amax(-1)
            guess = likeness * torch.where(is_open, types[:, 0], 1.0)
            columns["long"] = scores.long_logits.sigmoid()
        guess = torch.where(affirms, verdict, guess)
        features = confidence_features(scores, text, readings, guess, affirms)
        in_chain = spread(scores.chain_logits.sigmoid(), text["node_to_paragraph"])
        columns |= {
            "type": affirms * (1 + types[:, 1:].argmax(-1)),
            "decided": decided,
            "in_chain": in_chain,
            "starts": answer.span_start_logits,
            "ends": answer.span_end_logits,
            "allowed": text["answerable"],
            "runs": text["token_to_run"],
            "support_if_in_chain": columns["support"],
            "support": columns["support"] * in_chain,
            **calibration(features, self.answerable_shift)._asdict(),
        }
        return Decoded(self._lines(columns, readings), features, first, last)

    def _spans(
        self, scores: ChainScores, text: TextBatch, readings: list[Reading]
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """Each one's first and last token and, with a `FormHead`, the probability of its like."""
        sides, most = scores.answer[:2], self._max_answer_tokens
        if scores.long_logits is None:
            first, last = best_spans(*sides, text["answerable"], text["token_to_run"], most)
            likeness = None
        else:
            found = contenders(scores, text, most)
            rows = zip(readings, *(column.tolist() for column in found), strict=True)
            chosen = [consensus(r.passage, [*zip(a, b, strict=True)], p) for r, a, b, p in rows]
            places = found.first.new_tensor([[place] for place, _ in chosen])
            first, last = (side.gather(1, places).squeeze(1) for side in found[:2])
            likeness = found.probability.new_tensor([probability for _, probability in chosen])
        for row, reading in enumerate(readings):
            if reading.question.candidates:
                logits = (side[row].detach().cpu().numpy() for side in sides)
                first[row], last[row] = best_mention(reading, *logits) or (first[row], last[row])
        return first, last, likeness

    def _type(self, row: dict[str, Any], reading: Reading) -> int:
        return int(row["type"])

    def _text(self, row: dict[str, Any], reading: Reading) -> AnswerText:
        if "long" not in row:
            return super()._text(row, reading)
        found = answer_text(reading, row["first"], row["last"], self._max_phrase)
        return completed(reading.question, found, row["long"] > 0.5)

    def _prediction(self, row: dict[str, Any], reading: Reading) -> DraftLine:
        line, question = super()._prediction(row, reading), reading.question
        if question.candidates:
            return with_candidates(line, reading, row["starts"], row["ends"])
        guess = line["answer"]
        line["best_guess"] = guess
        line["answerable"] = rounded(row["answerable"]) if guess else 0.0
        line["confidence"] = rounded(row["right"]) if guess else 0.0
        answerable, confidence = self.thresholds(question, "long" in row)
        if not guess or line["answerable"] < answerable or line["confidence"] < confidence:
            line["answer"], line["answer_type"] = "", "none"
            line["answer_span"] = line["answer_title_span"] = line["answer_context_span"] = None
        if question.retrieved is not None:
            is_phrase = line["answer_type"] == "span" and row.get("long", 0) < 0.5
            guesses = self._guesses(row, reading) if is_phrase else []
            found = alternatives(line, reading, guesses, self._max_phrase) if guesses else ()
            line["alternatives"] = list(found)
        return line

    @property
    def _max_phrase(self) -> int:
        return min(self._max_answer_tokens, _LONGEST_PHRASE)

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
        spans = zip(*best_spans(starts, ends, allowed, runs, self._max_phrase), strict=True)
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
        support = row["support_if_in_chain"]
        chosen = set(answer)
        if len(quantities := np.flatnonzero(row["decided"])):
            return sorted(chosen.union(quantities.tolist()))

        def probability(own: list[int]) -> float:
            return row["in_chain"][own[0]] + (not chosen.isdisjoint(own))

        for place, own in enumerate(sorted(paragraphs.values(), key=probability, reverse=True)):
            if place == 0 or (place < MAX_CHAIN and probability(own) > self._chain_threshold):
                chosen.update(node for node in own if support[node] > self._support_threshold)
                if chosen.isdisjoint(own):
                    chosen.add(max(own, key=support.__getitem__))
        return sorted(chosen)
