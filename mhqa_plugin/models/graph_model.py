"""The papers' trunk: encoder, bi-attention and reasoner."""

from typing import Any

from allennlp.common import Lazy
from allennlp.data import Vocabulary

from mhqa_plugin.models.answering import AnsweringModel
from mhqa_plugin.modules import BiAttention, Encoder, Layout, Reasoner, Reasoning
from mhqa_plugin.modules.batches import GraphBatch, TextBatch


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

    def reason(self, text: TextBatch, graph: GraphBatch) -> tuple[Reasoning, Layout]:
        self.reasoner.check_graph(graph)
        layout, tokens = Layout.of(text), self.encoder(text)
        if self.bi_attention is not None:
            question = tokens[:, : layout.question_length]
            tokens = self.bi_attention(tokens, layout.token_mask, question, layout.question_mask)
        return self.reasoner(tokens.float(), layout, graph), layout
