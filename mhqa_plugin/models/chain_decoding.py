"""From a chain head's scores to an answer or none, with the evidence that the model chose."""

from typing import Any

import torch
from allennlp.common.checks import ConfigurationError
from torch import Tensor

from mhqa_plugin.dataset_readers.sequence import Reading
from mhqa_plugin.models.span_decoding import SpanDecoder, best_spans
from mhqa_plugin.modules.batches import TextBatch
from mhqa_plugin.modules.calibration import Calibration
from mhqa_plugin.modules.functional import mask_scores, spread
from mhqa_plugin.modules.heads.chain_score import ChainScores, answer_signs
from mhqa_plugin.modules.heads.head import AnswerScores
from mhqa_plugin.modules.reasoners.messages import rounded
from mhqa_plugin.prediction import DraftLine
from mhqa_plugin.records.wording import takes_yes_or_no
from mhqa_plugin.selection.chain_features import MAX_CHAIN


class ChainDecoder(SpanDecoder):
    """The chain is the answer's paragraph and those whose chance exceeds `chain_threshold`, four
    at most. Its evidence is each one's sentences above `support_threshold`, or else its best.

    Below `min_answerable`, or over a corpus `min_answerable_retrieved`, the answer is none.
    `answerable_shift` moves that chance's log-odds.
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
            "support_if_in_chain": columns["support"],
            "support": columns["support"] * in_chain,
            **calibration(features, self._answerable_shift)._asdict(),
        }
        return self._lines(columns, readings), features

    def span_log_chance(self, scores: AnswerScores, text: TextBatch) -> Tensor:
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
        return line

    def _evidence(self, row: dict[str, Any], reading: Reading, answer: list[int]) -> list[int]:
        paragraphs: dict[int, list[int]] = {}
        for number, node in enumerate(reading.passage.nodes[1:], 1):
            paragraphs.setdefault(node.paragraph, []).append(number)
        support, chosen = row["support_if_in_chain"], set(answer)

        def chance(own: list[int]) -> float:
            return row["in_chain"][own[0]] + (not chosen.isdisjoint(own))

        for place, own in enumerate(sorted(paragraphs.values(), key=chance, reverse=True)):
            if place == 0 or (place < MAX_CHAIN and chance(own) > self._chain_threshold):
                chosen.update(node for node in own if support[node] > self._support_threshold)
                if chosen.isdisjoint(own):
                    chosen.add(max(own, key=support.__getitem__))
        return sorted(chosen)
