"""The model that finds a chain of one to four paragraphs, and answers from it or declines."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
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
from mhqa_plugin.models.span_answering import support_loss
from mhqa_plugin.models.span_decoding import ChainDecoder
from mhqa_plugin.modules import AnswerScores, Encoder, Layout, Reasoner, Reasoning
from mhqa_plugin.modules.batches import GraphBatch, SpanLabels, TextBatch
from mhqa_plugin.modules.cue_scorer import CueScorer
from mhqa_plugin.modules.functional import binary_loss, choice_loss
from mhqa_plugin.modules.heads.chain_score import Calibration, ChainHead, ChainScores
from mhqa_plugin.modules.projection import Projection
from mhqa_plugin.modules.reasoners import BfrReasoner
from mhqa_plugin.prediction import DraftLine


@contextmanager
def _with_gradients() -> Iterator[None]:
    with torch.inference_mode(False), torch.enable_grad():
        yield


def _copied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    return value.detach().clone() if isinstance(value, Tensor) else value


@Model.register("multi_hop")
class MultiHopModel(AnsweringModel):
    """Registered as `multi_hop`. Any reasoner fits, and works in `hidden_dim` dimensions.

        loss = start + end + type + support_weight * (chain + support) + answerable

    Starts and ends compete with "no answer", whose logit is 0. An unknown label is masked.
    """

    complete_paths = True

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
        self.calibration = Calibration()
        self.decoder = decoder or ChainDecoder()
        self._support_weight = support_weight

    def always_answer(self) -> None:
        self.decoder.abstains = False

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
        tokens, margins, _ = self.digest(self.encoder.window_states(text), text)
        explains = not self.training and isinstance(self.reasoner, BfrReasoner)
        # Autograd cannot use the tensors of inference mode, but it can use copies.
        kept = (lambda value: value) if torch.is_grad_enabled() else _copied
        with _with_gradients() if explains else nullcontext():
            if explains:
                tokens, margins, text, graph = (
                    kept(tokens),
                    kept(margins),
                    kept(text),
                    _copied(graph),
                )
                graph["log_weights"].requires_grad_()
            reasoning, scores = self._reason(tokens, margins, text, graph)
        logits = scores.answer._asdict()
        loss = None if labels is None else self._loss(scores, text, labels)
        if self.training:
            return self.output(logits, loss, reasoning, None, metadata)
        drafts, features = self.decoder.decode_chains(scores, text, metadata, self.calibration)
        if explains:
            influence = self._influence(drafts, scores.answer, text, graph)
            reasoning = replace(reasoning, trace={**reasoning.trace, "influence": influence})
        logits = {**kept(logits), "confidence_features": features}
        return self.output(logits, kept(loss), reasoning, drafts, metadata)

    def _reason(
        self, tokens: Tensor, margins: Tensor, text: TextBatch, graph: GraphBatch
    ) -> tuple[Reasoning, ChainScores]:
        layout = Layout.of(text)
        reasoning = self.reasoner(tokens, layout, graph)
        scores: ChainScores = self.head(reasoning, margins, layout, text)
        if self.cue_scorer is not None:
            scores = scores._replace(answer=self.cue_scorer(scores.answer, text))
        return reasoning, scores

    @_with_gradients()
    def _influence(
        self, lines: list[DraftLine], answer: AnswerScores, text: TextBatch, graph: GraphBatch
    ) -> Tensor:
        """The gradient of each guess's log-probability by each edge's log-weight, both ways summed.

        Attention alone does not show which messages the answer rests on.
        Shape: (batch_size, num_nodes, num_nodes)
        """
        of_type = answer.type_logits.log_softmax(-1).amax(-1)
        is_span = of_type.new_tensor(["total" in line["reasoning"]["scores"] for line in lines]) > 0
        guesses = torch.where(is_span, self.decoder.span_log_probability(answer, text), of_type)
        (gradient,) = torch.autograd.grad(guesses.sum(), graph["log_weights"], retain_graph=True)
        return gradient + gradient.mT

    def _loss(self, scores: ChainScores, text: TextBatch, labels: SpanLabels) -> Tensor:
        answer, has_answer = scores.answer, labels["has_answer"]
        allowed = pad(text["answerable"], (1, 0), value=True)

        def side(logits: Tensor, marks: Tensor) -> Tensor:
            right = torch.cat([(has_answer == 0).unsqueeze(1), marks], dim=1)
            return choice_loss(pad(logits, (1, 0)), allowed, right)

        right_type = labels["answer_type"].unsqueeze(1) == torch.arange(3, device=allowed.device)
        chain = binary_loss(scores.chain_logits, labels["gold"])
        return (
            side(answer.span_start_logits, labels["starts"])
            + side(answer.span_end_logits, labels["ends"])
            + choice_loss(answer.type_logits, torch.ones_like(right_type), right_type)
            + self._support_weight * (chain + support_loss(answer.support_logits, text, labels))
            + binary_loss(scores.answerable_logits, has_answer)
        )
