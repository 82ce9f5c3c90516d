"""The models behind learned selection."""

from typing import Any, TypedDict

import torch
from allennlp.data import Vocabulary
from allennlp.models import Model
from torch import Tensor

from mhqa_plugin.models.base import QuestionModel
from mhqa_plugin.modules.batches import OptionBatch
from mhqa_plugin.modules.functional import binary_loss, choice_loss
from mhqa_plugin.modules.reasoners.messages import rounded
from mhqa_plugin.prediction import RankingLine
from mhqa_plugin.scoring.selection import score_selection
from mhqa_plugin.selection.learned.cross_encoder import CrossEncoder
from mhqa_plugin.selection.learned.readers import ScoringExample
from mhqa_plugin.selection.pair_selector import grow_selection


class ScoringOutput(TypedDict, total=False):
    # Shape: (batch_size, num_options)
    logits: Tensor
    loss: Tensor
    predictions: list[RankingLine]


class ScoringModel(QuestionModel):
    def __init__(self, vocab: Vocabulary, encoder: CrossEncoder, **kwargs: Any) -> None:
        super().__init__(vocab, **kwargs)
        self.encoder = encoder

    def _report(self, example: ScoringExample, ranking: tuple[int, ...]) -> RankingLine:
        question = example.question
        self.scores(score_selection(question, ranking[:3], ranking))
        names = [question.name_of(index) for index in ranking]
        return {"id": question.id, "paragraphs": names, "ranking": list(ranking)}


@Model.register("paragraph_classifier")
class ParagraphClassifier(ScoringModel):
    """The papers' first stage: is this paragraph gold? Registered as `paragraph_classifier`."""

    def __init__(self, vocab: Vocabulary, encoder: CrossEncoder, **kwargs: Any) -> None:
        super().__init__(vocab, encoder, **kwargs)

    def forward(
        self,
        options: OptionBatch,
        metadata: list[ScoringExample],
        labels: dict[str, Tensor] | None = None,
    ) -> ScoringOutput:
        """Takes a batch from the `paragraphs` reader. The label `right` marks the gold options.

        Returns the network's logits; with `labels`, the loss; and out of training, each
        question's ranking, which also counts in the metrics.
        """
        logits = self.encoder(options)
        output: ScoringOutput = {"logits": logits}
        if labels is not None:
            output["loss"] = binary_loss(logits, labels["right"])
        if not self.training:
            output["predictions"] = []
            for example, row in zip(metadata, logits.double().sigmoid().tolist(), strict=True):
                order = sorted(range(len(example.texts)), key=lambda place: -row[place])
                report = self._report(example, tuple(example.options.chains[p][0] for p in order))
                report["probabilities"] = [rounded(row[place]) for place in order]
                output["predictions"].append(report)
        return output


@Model.register("chain_reranker")
class ChainReranker(ScoringModel):
    """A chain's score is the fast scorer's plus `weight` times the network's.

    Registered as `chain_reranker`. The network is ignored where the fast scorer leads by `margin`
    or more. The `calibrate_reranker` callback fits both numbers, and they are saved as weights.
    """

    weight: Tensor
    margin: Tensor

    def __init__(self, vocab: Vocabulary, encoder: CrossEncoder, **kwargs: Any) -> None:
        super().__init__(vocab, encoder, **kwargs)
        self.register_buffer("weight", torch.tensor(1.0))
        self.register_buffer("margin", torch.tensor(torch.inf))

    def forward(
        self,
        options: OptionBatch,
        metadata: list[ScoringExample],
        labels: dict[str, Tensor] | None = None,
    ) -> ScoringOutput:
        """Takes a batch from the `chains` reader. The label `right` marks the gold options.

        Returns the network's logits; with `labels`, the loss; and out of training, each
        question's ranking, which also counts in the metrics.
        """
        logits = self.encoder(options)
        output: ScoringOutput = {"logits": logits}
        if labels is not None:
            right = labels["right"]
            output["loss"] = choice_loss(options["prior"] + logits, right >= 0, right > 0)
        if not self.training:
            output["predictions"] = []
            margin, combined = self.margin.item(), options["prior"] + self.weight * logits
            for example, row in zip(metadata, combined.tolist(), strict=True):
                chains, count = example.options.chains, len(example.texts)
                reranked = example.options.margin < margin
                if reranked:
                    order = sorted(range(count), key=lambda place: -row[place])
                    chains = [chains[place] for place in order] + chains[count:]
                self.scores({"reranked": float(reranked)})
                report = self._report(example, grow_selection(chains, 2).ranking)
                output["predictions"].append({**report, "reranked": reranked})
        return output
