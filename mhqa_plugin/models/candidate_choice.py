"""The model that chooses among candidates."""

from typing import Any

from allennlp.common import Lazy
from allennlp.data import Vocabulary
from allennlp.models import Model

from mhqa_plugin.dataset_readers.sequence import CANDIDATE_CLOSES
from mhqa_plugin.models.choosing import ChoosingModel
from mhqa_plugin.models.graph_model import GraphModel
from mhqa_plugin.modules import BiAttention, Encoder, Reasoner, Reasoning
from mhqa_plugin.modules.batches import CandidateBatch, GraphBatch, TextBatch
from mhqa_plugin.modules.heads.candidate_score import CandidateHead, CandidateScores


@Model.register("candidate_choice")
class CandidateChoiceModel(GraphModel, ChoosingModel):
    """Registered as `candidate_choice`. The encoder reads the candidates, each behind a marker."""

    def __init__(
        self,
        vocab: Vocabulary,
        encoder: Lazy[Encoder],
        reasoner: Lazy[Reasoner],
        bi_attention: Lazy[BiAttention] | None = None,
        hidden_dim: int = 128,
        dropout: float = 0.1,
        label_smoothing: float = 0.0,
        max_evidence: int = 2,
        **kwargs: Any,
    ) -> None:
        marked = encoder.construct(num_markers=CANDIDATE_CLOSES + 1)
        super().__init__(vocab, marked, reasoner, bi_attention, **kwargs)
        self.head = CandidateHead(self.dim, hidden_dim, dropout)
        self._label_smoothing = label_smoothing
        self._max_evidence = max_evidence

    def score_candidates(
        self, text: TextBatch, graph: GraphBatch, candidates: CandidateBatch
    ) -> tuple[Reasoning, CandidateScores]:
        reasoning, layout = self.reason(text, graph)
        return reasoning, self.head(reasoning, layout, candidates)
