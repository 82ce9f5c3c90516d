"""The model that answers with a span of the text, yes or no, and names its evidence."""

from typing import Any

import torch
from allennlp.common import Lazy
from allennlp.data import Vocabulary
from allennlp.models import Model
from torch import Tensor

from mhqa_plugin.dataset_readers.sequence import Reading
from mhqa_plugin.models.answering import GraphModel, ModelOutput
from mhqa_plugin.models.influence import of_answer, with_influence
from mhqa_plugin.models.span_decoding import SpanDecoder
from mhqa_plugin.modules import (
    AnswerHead,
    AnswerScores,
    BiAttention,
    Encoder,
    Layout,
    Reasoner,
    Reasoning,
)
from mhqa_plugin.modules.batches import GraphBatch, SpanLabels, TextBatch
from mhqa_plugin.modules.cue_scorer import CueScorer
from mhqa_plugin.modules.functional import binary_loss, choice_loss, segment_reduce


def support_loss(logits: Tensor, text: TextBatch, labels: SpanLabels) -> Tensor:
    """Mean binary cross-entropy over the sentences whose label is known.

    A gold paragraph whose sentences have no labels counts as one more: its best one is support.
    """
    bags = text["node_to_paragraph"].masked_fill(~labels["some_support"], -1)
    best = segment_reduce(logits, bags, text["num_paragraphs"], "amax")
    is_gold = segment_reduce(torch.ones_like(bags), bags, text["num_paragraphs"], "amax")
    return binary_loss(
        torch.cat([logits, best], dim=1), torch.cat([labels["support"], 2 * is_gold - 1], dim=1)
    )


@Model.register("span_answering")
class SpanAnsweringModel(GraphModel):
    """Registered as `span_answering`. The loss is BFR-Graph's eq. 14, plus the reasoner's own:

        start + end + type_weight * type + support_weight * support

    A term whose label is unknown is masked: yes, no and lost answers add no span loss.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        encoder: Encoder,
        reasoner: Lazy[Reasoner],
        head: Lazy[AnswerHead],
        bi_attention: Lazy[BiAttention] | None = None,
        decoder: SpanDecoder | None = None,
        type_weight: float = 1.0,
        support_weight: float = 5.0,
        label_smoothing: float = 0.0,
        cues: bool = False,
        complete_paths: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, encoder, reasoner, bi_attention, **kwargs)
        # The checkpoint's scorer fits only while the states are still the encoder's.
        fits = self.bi_attention is None or self.bi_attention.gate is not None
        span_scorer = encoder.take_span_scorer()
        self.head = head.construct(input_dim=self.dim, span_scorer=span_scorer if fits else None)
        self.cue_scorer = CueScorer() if cues else None
        self.decoder = decoder or SpanDecoder()
        self.complete_paths = complete_paths
        self._type_weight = type_weight
        self._support_weight = support_weight
        self._label_smoothing = label_smoothing

    def forward(
        self,
        text: TextBatch,
        graph: GraphBatch,
        metadata: list[Reading],
        labels: SpanLabels | None = None,
    ) -> ModelOutput:
        """Takes a batch from a span reader. Returns the head's scores, as an `output`."""
        self.reasoner.check_graph(graph)
        (reasoning, scores), probe = self.traced(self._reason, graph, self.encode(text), text)
        loss = None if labels is None else self._loss(scores, text, labels)
        drafts = None if self.training else self.decoder.decode(scores, text, metadata)
        if drafts and probe is not None:
            guesses = of_answer(
                scores, text["answerable"], *self.decoder.span(scores, text), drafts
            )
            reasoning = with_influence(reasoning, guesses, probe)
        return self.output(scores._asdict(), loss, reasoning, drafts, metadata)

    def _reason(
        self, graph: GraphBatch, tokens: Tensor, text: TextBatch
    ) -> tuple[Reasoning, AnswerScores]:
        layout = Layout.of(text)
        reasoning = self.reasoner(tokens, layout, graph)
        scores: AnswerScores = self.head(reasoning, layout)
        return reasoning, scores if self.cue_scorer is None else self.cue_scorer(scores, text)

    def _loss(self, scores: AnswerScores, text: TextBatch, labels: SpanLabels) -> Tensor:
        smoothing, answerable = self._label_smoothing, text["answerable"]
        start = choice_loss(scores.span_start_logits, answerable, labels["starts"], smoothing)
        end = choice_loss(scores.span_end_logits, answerable, labels["ends"], smoothing)
        right_type = labels["answer_type"].unsqueeze(1) == torch.arange(3, device=answerable.device)
        kind = choice_loss(scores.type_logits, torch.ones_like(right_type), right_type)
        support = support_loss(scores.support_logits, text, labels)
        return start + end + self._type_weight * kind + self._support_weight * support
