"""The model that chooses among candidates with a checkpoint that can find answer spans."""

from typing import Any

from allennlp.common import Lazy
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.models import Model

from mhqa_plugin.models.choosing import ChoosingModel
from mhqa_plugin.modules import Encoder, Layout, Reasoner, Reasoning
from mhqa_plugin.modules.batches import CandidateBatch, GraphBatch, TextBatch
from mhqa_plugin.modules.digest import Digest
from mhqa_plugin.modules.heads.candidate_score import CandidateScores
from mhqa_plugin.modules.heads.mention_score import MentionHead


@Model.register("mention_choice")
class MentionChoiceModel(ChoosingModel):
    """Registered as `mention_choice`. Any reasoner fits, and works in `hidden_dim` dimensions."""

    def __init__(
        self,
        vocab: Vocabulary,
        encoder: Encoder,
        reasoner: Lazy[Reasoner],
        hidden_dim: int = 64,
        dropout: float = 0.2,
        label_smoothing: float = 0.0,
        max_evidence: int = 2,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self.encoder = encoder
        self.digest = Digest(encoder.output_dim, hidden_dim, encoder.take_span_scorer(), dropout)
        self.reasoner = reasoner.construct(input_dim=hidden_dim)
        self.head = MentionHead(hidden_dim, dropout)
        self._label_smoothing = label_smoothing
        self._max_evidence = max_evidence

    def score_candidates(
        self, text: TextBatch, graph: GraphBatch, candidates: CandidateBatch
    ) -> tuple[Reasoning, CandidateScores]:
        if "mentions" not in candidates:
            raise ConfigurationError('This model needs dataset_reader.type "wikihop_mentions".')
        self.reasoner.check_graph(graph)
        layout = Layout.of(text)
        digested = self.digest(self.encoder.window_states(text), text)
        reasoning = self.reasoner(digested.tokens, layout, graph)
        return reasoning, self.head(reasoning, digested, layout, candidates)
