"""The models that choose among candidates."""

from typing import Any

import numpy as np
import torch
from allennlp.common import Lazy
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.models import Model
from torch import Tensor

from mhqa_plugin.dataset_readers.sequence import CANDIDATE_CLOSES, Reading
from mhqa_plugin.models.answering import AnsweringModel, GraphModel, ModelOutput
from mhqa_plugin.models.influence import of_choice, with_influence
from mhqa_plugin.modules import BiAttention, Encoder, Layout, Reasoner, Reasoning
from mhqa_plugin.modules.batches import CandidateBatch, GraphBatch, TextBatch
from mhqa_plugin.modules.functional import choice_loss, masked_softmax
from mhqa_plugin.modules.heads.candidate_score import CandidateHead, CandidateScores, MentionHead
from mhqa_plugin.modules.projection import Projected, Projection
from mhqa_plugin.modules.reasoners.messages import rounded
from mhqa_plugin.prediction import DraftLine, PredictionLine, place_of
from mhqa_plugin.records import Question
from mhqa_plugin.scoring import score_question


class ChoosingModel(AnsweringModel):
    """The loss is the cross-entropy over the candidates.

    No label says which sentences are evidence. We report the `max_evidence` best-scoring sentences
    that mention the answer, and those on the path to the best of them.
    """

    _label_smoothing: float
    _max_evidence: int

    def encode(self, text: TextBatch) -> Any:
        """What `score_candidates` takes as its `states`."""
        raise NotImplementedError

    def score_candidates(
        self, graph: GraphBatch, states: Any, text: TextBatch, candidates: CandidateBatch
    ) -> tuple[Reasoning, CandidateScores]:
        raise NotImplementedError

    def _reason(self, *inputs: Any) -> tuple[Reasoning, CandidateScores, Tensor]:
        reasoning, parts = self.score_candidates(*inputs)
        return reasoning, parts, parts.marker + parts.sentence + parts.paragraph

    def forward(
        self,
        text: TextBatch,
        graph: GraphBatch,
        candidates: CandidateBatch,
        metadata: list[Reading],
        labels: dict[str, Tensor] | None = None,
    ) -> ModelOutput:
        """Takes a batch from a WikiHop reader. Returns the candidates' logits, as an `output`."""
        self.reasoner.check_graph(graph)
        inputs, mask = (self.encode(text), text, candidates), candidates["markers"] >= 0
        (reasoning, parts, logits), probe = self.traced(self._reason, graph, *inputs)
        loss, drafts = None, None
        if labels is not None:
            right = labels["answer"].unsqueeze(1) == torch.arange(mask.size(1), device=mask.device)
            loss = choice_loss(logits, mask, right, self._label_smoothing)
        if not self.training:
            columns = parts._asdict() | {
                "probabilities": masked_softmax(logits, mask),
                "mentioned": candidates["mentioned"],
            }
            arrays = {name: values.detach().cpu().numpy() for name, values in columns.items()}
            drafts = [
                self._prediction({name: values[row] for name, values in arrays.items()}, reading)
                for row, reading in enumerate(metadata)
            ]
            if probe is not None:
                guesses = of_choice(logits, mask, columns["probabilities"].argmax(-1))
                reasoning = with_influence(reasoning, guesses, probe)
        return self.output({"candidate_logits": logits}, loss, reasoning, drafts, metadata)

    def _count(self, draft: DraftLine, reading: Reading) -> None:
        self.scores(score_question(draft, reading.question))

    def _prediction(self, row: dict[str, np.ndarray], reading: Reading) -> DraftLine:
        question, best = reading.question, int(row["probabilities"].argmax())
        places = np.flatnonzero(row["mentioned"][best]).tolist()
        evidence = sorted(places, key=lambda node: -row["node_scores"][node])[: self._max_evidence]
        marker, sentence, paragraph = (row[n][best] for n in ("marker", "sentence", "paragraph"))
        probabilities = map(rounded, row["probabilities"])
        return {
            "id": question.id,
            "answer": question.candidates[best],
            "answer_type": "candidate",
            "confidence": rounded(row["probabilities"][best]),
            "candidates": dict(zip(question.candidates, probabilities, strict=False)),
            "paragraphs": [question.name_of(index) for index in reading.selection.read],
            "paragraph_indices": list(reading.selection.read),
            "reasoning": {
                "nodes": [
                    {
                        "evidence": node in evidence,
                        "sentence_score": rounded(row["node_scores"][node]) if node else None,
                    }
                    for node in range(len(reading.passage.nodes))
                ],
                "answer_node": evidence[0] if evidence else None,
                "scores": {
                    "marker": rounded(marker),
                    "sentence": rounded(sentence),
                    "paragraph": rounded(paragraph),
                    "total": rounded(marker + sentence + paragraph),
                },
            },
        }

    def lines(self, output: ModelOutput) -> list[PredictionLine]:
        readings = output["metadata"]
        return list(map(_with_evidence, super().lines(output), (r.question for r in readings)))


def _with_evidence(line: PredictionLine, question: Question) -> PredictionLine:
    path, nodes = set(line["reasoning"]["path"]) - {0}, line["reasoning"]["nodes"]
    nodes = [node | {"evidence": node["evidence"] or n in path} for n, node in enumerate(nodes)]
    places = [place_of(node) for node in nodes if node["evidence"]]
    return line | {
        "reasoning": line["reasoning"] | {"nodes": nodes},
        "supporting_facts": [[question.name_of(p), sentence] for p, sentence in places],
        "supporting_sentences": [list(place) for place in places],
    }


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
        self, graph: GraphBatch, states: Tensor, text: TextBatch, candidates: CandidateBatch
    ) -> tuple[Reasoning, CandidateScores]:
        layout = Layout.of(text)
        reasoning = self.reasoner(states, layout, graph)
        return reasoning, self.head(reasoning, layout, candidates)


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
        self.digest = Projection(
            encoder.output_dim, hidden_dim, encoder.take_span_scorer(), dropout
        )
        self.reasoner = reasoner.construct(input_dim=hidden_dim)
        self.head = MentionHead(hidden_dim, dropout)
        self._label_smoothing = label_smoothing
        self._max_evidence = max_evidence

    def encode(self, text: TextBatch) -> Projected:
        return self.digest(self.encoder.window_states(text), text)

    def score_candidates(
        self, graph: GraphBatch, states: Projected, text: TextBatch, candidates: CandidateBatch
    ) -> tuple[Reasoning, CandidateScores]:
        if "mentions" not in candidates:
            raise ConfigurationError('This model needs dataset_reader.type "wikihop_mentions".')
        layout = Layout.of(text)
        reasoning = self.reasoner(states.tokens, layout, graph)
        return reasoning, self.head(reasoning, states, layout, candidates)
