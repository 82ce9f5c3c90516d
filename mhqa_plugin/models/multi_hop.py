"""The model that finds a chain of one to four paragraphs, and answers from it or declines."""

from typing import Any

import torch
from allennlp.common import Lazy
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.models import Model
from torch import Tensor
from torch.nn.functional import pad

from mhqa_plugin.dataset_readers.sequence import Reading
from mhqa_plugin.models.answering import AnsweringModel, ModelOutput
from mhqa_plugin.models.chain_decoding import ChainDecoder
from mhqa_plugin.models.confidence import NUM_FEATURES, NUM_FORM_FEATURES, Calibration
from mhqa_plugin.models.influence import of_answer, with_influence
from mhqa_plugin.models.span_answering import support_loss
from mhqa_plugin.modules import Encoder, Layout, Reasoner, Reasoning
from mhqa_plugin.modules.batches import GraphBatch, SpanLabels, TextBatch
from mhqa_plugin.modules.cue_scorer import CueScorer
from mhqa_plugin.modules.functional import binary_loss, choice_loss
from mhqa_plugin.modules.heads.chain_score import ChainHead, ChainScores
from mhqa_plugin.modules.heads.form_score import FormHead
from mhqa_plugin.modules.projection import Projection


@Model.register("multi_hop")
class MultiHopModel(AnsweringModel):
    """Registered as `multi_hop`. Any reasoner fits, and works in `hidden_dim` dimensions.

        loss = start + end + type_weight * type + support_weight * (chain + support) + answerable
               [+ long]

    Starts and ends compete with "no answer", whose logit is 0. An unknown label is masked.
    `forms` adds a `FormHead`, for yes and no and for long answers.
    """

    complete_paths = True
    can_abstain = True

    def __init__(
        self,
        vocab: Vocabulary,
        encoder: Encoder,
        reasoner: Lazy[Reasoner],
        decoder: ChainDecoder | None = None,
        hidden_dim: int = 128,
        dropout: float = 0.1,
        support_weight: float = 3.0,
        cues: bool = False,
        option_cues: bool = False,
        forms: bool = False,
        type_weight: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self.encoder = encoder
        self.digest = Projection(
            encoder.output_dim, hidden_dim, encoder.take_span_scorer(), dropout
        )
        self.reasoner = reasoner.construct(input_dim=hidden_dim)
        self.head = ChainHead(hidden_dim, dropout)
        self.cue_scorer = CueScorer(of_options=option_cues) if cues else None
        self.form_head = FormHead(encoder.output_dim, hidden_dim, dropout) if forms else None
        self.calibration = Calibration(NUM_FORM_FEATURES if forms else NUM_FEATURES)
        self.decoder = decoder or ChainDecoder()
        self._support_weight, self._type_weight = support_weight, type_weight

    def abstain_below(self, min_confidence: float) -> None:
        self.check_threshold(min_confidence)
        self.decoder.abstain_below(min_confidence)

    def forward(
        self,
        text: TextBatch,
        graph: GraphBatch,
        metadata: list[Reading],
        labels: SpanLabels | None = None,
    ) -> ModelOutput:
        """Takes a batch from the `multi_hop` reader. Returns the head's scores, as an `output`."""
        if "chances" not in text:
            raise ConfigurationError('This model needs dataset_reader.type to be "multi_hop".')
        self.reasoner.check_graph(graph)
        windows = self.encoder.window_states(text)
        tokens, margins, _ = self.digest(windows, text)
        forms = None if self.form_head is None else self.form_head.of_windows(windows, text)
        (reasoning, scores), probe = self.traced(self._reason, graph, tokens, margins, forms, text)
        logits = scores.answer._asdict()
        loss = None if labels is None else self._loss(scores, text, labels)
        if self.training:
            return self.output(logits, loss, reasoning, None, metadata)
        decoded = self.decoder.decode_chains(scores, text, metadata, self.calibration)
        if probe is not None:
            span = decoded.first, decoded.last
            guesses = of_answer(scores.answer, text["answerable"], *span, decoded.lines)
            reasoning = with_influence(reasoning, guesses, probe)
        logits["confidence_features"] = decoded.features
        return self.output(logits, loss, reasoning, decoded.lines, metadata)

    def _reason(
        self,
        graph: GraphBatch,
        tokens: Tensor,
        margins: Tensor,
        forms: Tensor | None,
        text: TextBatch,
    ) -> tuple[Reasoning, ChainScores]:
        layout = Layout.of(text)
        reasoning = self.reasoner(tokens, layout, graph)
        scores: ChainScores = self.head(reasoning, margins, layout, text)
        if self.cue_scorer is not None:
            scores = scores._replace(answer=self.cue_scorer(scores.answer, text))
        if self.form_head is not None:
            scores = self.form_head(scores, forms, text)
        return reasoning, scores

    def _loss(self, scores: ChainScores, text: TextBatch, labels: SpanLabels) -> Tensor:
        answer, has_answer = scores.answer, labels["has_answer"]
        allowed = pad(text["answerable"], (1, 0), value=True)

        def side(logits: Tensor, marks: Tensor) -> Tensor:
            right = torch.cat([(has_answer == 0).unsqueeze(1), marks], dim=1)
            return choice_loss(pad(logits, (1, 0)), allowed, right)

        right_type = labels["answer_type"].unsqueeze(1) == torch.arange(3, device=allowed.device)
        # Without its evidence, only the form of a question for yes or no can be known.
        right_type[:, 1:] |= ((labels["answer_type"] > 0) & (has_answer == 0)).unsqueeze(1)
        chain = binary_loss(scores.chain_logits, labels["gold"])
        kind = choice_loss(answer.type_logits, torch.ones_like(right_type), right_type)
        long = scores.long_logits
        return (
            side(answer.span_start_logits, labels["starts"])
            + side(answer.span_end_logits, labels["ends"])
            + self._type_weight * kind
            + self._support_weight * (chain + support_loss(answer.support_logits, text, labels))
            + binary_loss(scores.answerable_logits, has_answer)
            + (0 if long is None else binary_loss(long, labels["is_long"]))
        )
