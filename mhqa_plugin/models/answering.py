"""What the answering models share: the papers' trunk, their output, and explaining it."""

from collections.abc import Callable, Mapping
from typing import Any, TypedDict, cast

import torch
from allennlp.common import Lazy
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from torch import Tensor

from mhqa_plugin.dataset_readers.sequence import Reading
from mhqa_plugin.graphs.schedule import UNREACHED, depths
from mhqa_plugin.models.base import QuestionModel
from mhqa_plugin.models.influence import PATH_RULES, Result, probed
from mhqa_plugin.models.steps import steps_of
from mhqa_plugin.modules import BiAttention, Encoder, Layout, Reasoner, Reasoning
from mhqa_plugin.modules.batches import GraphBatch, TextBatch
from mhqa_plugin.prediction import DraftLine, NodePlace, PredictionLine, Trace
from mhqa_plugin.records.retrieved import cited
from mhqa_plugin.scoring import score_question
from mhqa_plugin.scoring.abstention import verdict_of
from mhqa_plugin.scoring.selection import score_selection


class ModelOutput(TypedDict, total=False):
    # With labels.
    loss: Tensor
    # Out of training. `make_output_human_readable` makes whole lines of these three.
    predictions: list[DraftLine]
    trace: dict[str, Tensor]
    metadata: list[Reading]
    # From a span model: the fields of `AnswerScores`.
    span_start_logits: Tensor
    span_end_logits: Tensor
    type_logits: Tensor
    support_logits: Tensor
    sentence_scores: Tensor
    paragraph_scores: Tensor
    # From a `multi_hop` model, out of training: what its `Calibration` takes.
    confidence_features: Tensor
    # From a model that chooses among candidates. Shape: (batch_size, num_candidates)
    candidate_logits: Tensor


class AnsweringModel(QuestionModel):
    """`path_rule` says what chooses the reported path; see docs/predictions.md."""

    encoder: Encoder
    reasoner: Reasoner
    complete_paths = False

    def __init__(self, vocab: Vocabulary, path_rule: str = "gradient", **kwargs: Any) -> None:
        if path_rule not in PATH_RULES:
            raise ConfigurationError(
                f"path_rule must be one of {', '.join(PATH_RULES)}, not {path_rule!r}."
            )
        super().__init__(vocab, **kwargs)
        self.path_rule = path_rule

    def use_int8(self) -> None:
        self.encoder.use_int8()

    def traced(
        self, reason: Callable[..., Result], graph: GraphBatch, *inputs: Any
    ) -> tuple[Result, Tensor | None]:
        """`reason(graph, *inputs)`, and the probe if a gradient is to choose the path."""
        keys = PATH_RULES[self.path_rule]
        if self.training or not (keys and self.reasoner.reads_influence):
            return reason(graph, *inputs), None
        return probed(reason, graph, keys, *inputs)

    def output(
        self,
        scores: Mapping[str, Tensor],
        loss: Tensor | None,
        reasoning: Reasoning,
        drafts: list[DraftLine] | None,
        metadata: list[Reading],
    ) -> ModelOutput:
        """What `forward` returns: the scores; with labels, the loss; and out of training, a draft
        of each question's prediction, which also counts in the metrics."""
        for draft, reading in zip(drafts or (), metadata, strict=False):
            self._count(draft, reading)
        if loss is not None and reasoning.loss is not None:
            loss = loss + reasoning.loss
        decoded = {"predictions": drafts, "trace": reasoning.trace, "metadata": metadata}
        tensors = {**scores, **({} if loss is None else {"loss": loss})}
        if not torch.is_grad_enabled():  # `traced` may have turned gradients on.
            tensors = {name: values.detach() for name, values in tensors.items()}
        return cast(ModelOutput, {**tensors, **(decoded if drafts else {})})

    def _count(self, draft: DraftLine, reading: Reading) -> None:
        question, chosen = reading.question, reading.selection
        self.scores(score_question(draft, question))
        self.scores(score_selection(question, chosen.read, chosen.ranking))
        self.scores.add_verdict(verdict_of(draft, question))

    def lines(self, output: ModelOutput) -> list[PredictionLine]:
        """Completes each draft's `reasoning`, which metrics have no need of."""
        traces = {name: values.float().cpu().numpy() for name, values in output["trace"].items()}
        lines = []
        for row, reading in enumerate(output["metadata"]):
            draft = output["predictions"][row]
            decision = draft["reasoning"]
            explanation = self.reasoner.explain(
                {name: values[row] for name, values in traces.items()},
                reading.graph,
                reading.passage.nodes,
                decision["answer_node"],
            )
            nodes = zip(_describe_nodes(reading), decision["nodes"], strict=True)
            trace: Trace = {
                **decision,
                "nodes": [{**place, **scores} for place, scores in nodes],
                **explanation,
            }
            question, trace = reading.question, _with_path(trace) if self.complete_paths else trace
            parts = {"dataset": question.dataset, "reasoning": trace, **_sources(draft, reading)}
            lines.append(cast(PredictionLine, {**draft, **parts}))
        return lines


def _sources(draft: DraftLine, reading: Reading) -> dict[str, Any]:
    question, places = reading.question, draft.get("supporting_sentences")
    if places is None or not question.has_sources:
        return {}
    evidence = [cited(question, *place) for place in places]
    if question.retrieved is None:
        return {"evidence": evidence}
    node, nodes = draft["reasoning"]["answer_node"], reading.passage.nodes
    return {
        "evidence": evidence,
        "retrieved": list(question.retrieved),
        "steps": steps_of(question, draft, nodes[node].paragraph if node else None, nodes),
        "alternatives": draft.get("alternatives", []),
    }


def _with_path(trace: Trace) -> Trace:
    """Where no messages reach the answer, goes through each other paragraph's best evidence."""
    nodes, target = trace["nodes"], trace["answer_node"]
    if trace["path"] or target is None:
        return trace | {"path_source": "messages"}
    evidence = [number for number, node in enumerate(nodes) if node["evidence"]]
    best = {
        nodes[number]["paragraph"]: number
        for number in sorted(evidence, key=lambda number: nodes[number].get("support") or 0)
    }
    best.pop(nodes[target]["paragraph"], None)
    return trace | {"path": [0, *sorted(best.values()), target], "path_source": "evidence"}


def _describe_nodes(reading: Reading) -> list[NodePlace]:
    nodes, question = reading.passage.nodes, reading.question
    described: list[NodePlace] = [
        {
            "paragraph": node.paragraph if number else None,
            "title": question.name_of(node.paragraph) if number else None,
            "sentence": node.sentence if number else None,
            "text": node.text,
            "entities": sorted(node.entities),
        }
        for number, node in enumerate(nodes)
    ]
    if reading.graph.kind == "sentences":
        for node, depth in zip(described, depths(reading.graph.arrays["edges"]), strict=True):
            node["depth"] = None if depth == UNREACHED else int(depth)
    return described


class GraphModel(AnsweringModel):
    def __init__(
        self,
        vocab: Vocabulary,
        encoder: Encoder,
        reasoner: Lazy[Reasoner],
        bi_attention: Lazy[BiAttention] | None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self.encoder = encoder
        self.bi_attention = bi_attention and bi_attention.construct(input_dim=encoder.output_dim)
        self.dim: int = (self.bi_attention or encoder).output_dim
        self.reasoner = reasoner.construct(input_dim=self.dim)

    def encode(self, text: TextBatch) -> Tensor:
        """Shape: (batch_size, num_tokens, dim)"""
        layout, tokens = Layout.of(text), self.encoder(text)
        if self.bi_attention is not None:
            question = tokens[:, : layout.question_length]
            tokens = self.bi_attention(tokens, layout.token_mask, question, layout.question_mask)
        return tokens.float()
