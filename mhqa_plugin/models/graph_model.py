"""The trunk of both answering models: encoder, bi-attention and reasoner."""

from typing import Any, cast

from allennlp.common import Lazy
from allennlp.data import Vocabulary

from mhqa_plugin.graphs.schedule import UNREACHED, depths
from mhqa_plugin.models.base import QuestionModel
from mhqa_plugin.models.output import ModelOutput
from mhqa_plugin.modules import BiAttention, Encoder, Layout, Reasoner, Reasoning
from mhqa_plugin.modules.batches import GraphBatch, TextBatch
from mhqa_plugin.prediction import NodePlace, PredictionLine, Trace
from mhqa_plugin.readers.sequence import Reading


class GraphModel(QuestionModel):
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
        self.reasoner: Reasoner = reasoner.construct(input_dim=self.dim)

    def use_int8(self) -> None:
        self.encoder.use_int8()

    def reason(self, text: TextBatch, graph: GraphBatch) -> tuple[Reasoning, Layout]:
        self.reasoner.check_graph(graph)
        layout, tokens = Layout.of(text), self.encoder(text)
        if self.bi_attention is not None:
            question = tokens[:, : layout.question_length]
            tokens = self.bi_attention(tokens, layout.token_mask, question, layout.question_mask)
        return self.reasoner(tokens.float(), layout, graph), layout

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
            lines.append(cast(PredictionLine, {**draft, "reasoning": trace}))
        return lines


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
