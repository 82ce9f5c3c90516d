"""The dynamically fused graph network."""

from itertools import groupby

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError
from torch import Tensor, nn

from mhqa_plugin.graphs import Graph, Node
from mhqa_plugin.modules.batches import GraphBatch, Layout
from mhqa_plugin.modules.bi_attention import BiAttention
from mhqa_plugin.modules.functional import binary_loss, segment_reduce, spread
from mhqa_plugin.modules.layers import BiLstm, Gate
from mhqa_plugin.modules.reasoners.entity_attention import EntityAttention
from mhqa_plugin.modules.reasoners.messages import Sent, listed_messages, rounded, strongest_path
from mhqa_plugin.modules.reasoners.reasoner import Reasoner, Reasoning
from mhqa_plugin.prediction import Explanation


def tokens_to_entities(tokens: Tensor, graph: GraphBatch) -> Tensor:
    """Tok2Ent: [mean; max] of each mention's tokens. Shape: (batch_size, num_mentions, 2 * dim)"""
    members, count = spread(tokens, graph["member_token"]), graph["edges"].size(1)
    pooled = [segment_reduce(members, graph["member_mention"], count, h) for h in ("mean", "amax")]
    return torch.cat(pooled, dim=-1)


def entities_to_tokens(entities: Tensor, graph: GraphBatch, num_tokens: int) -> Tensor:
    """M^T E: each token gets the sum of the mentions that cover it."""
    members = spread(entities, graph["member_mention"])
    return segment_reduce(members, graph["member_token"], num_tokens, "sum")


def breadth_first_masks(graph: GraphBatch, num_hops: int) -> Tensor:
    """Weak labels: the start mentions, then their neighbours, and so on, with no visited set.

    -1 for padding, and where nothing starts. Shape: (batch_size, num_hops, num_mentions)
    """
    masks = [graph["start"]]
    for _ in range(num_hops - 1):
        masks.append((graph["edges"] & masks[-1].unsqueeze(1)).any(-1))
    known = graph["mention_mask"] & graph["start"].any(-1, keepdim=True)
    return torch.stack(masks, dim=1).long().masked_fill(~known.unsqueeze(1), -1)


@Reasoner.register("dfgn")
class DfgnReasoner(Reasoner):
    """DFGN's fusion blocks (Qiu et al., eqs. 1 to 10). Registered as `dfgn`.

    Each block pools mentions from the tokens, masks them by the query, passes messages, updates
    the query and writes the mentions back through a BiLSTM. With `residual`, which is ours, the
    blocks work in `hidden_dim` dimensions and their result is added to the tokens behind a gate.
    docs/dfgn.md explains the switches.
    """

    graph_kind = "entities"
    reads_influence = True

    def __init__(
        self,
        input_dim: int,
        hidden_dim: int | None = None,
        num_blocks: int = 2,
        num_heads: int = 2,
        soft_mask: bool = True,
        query_update: bool = True,
        graph_to_document: bool = True,
        mask_loss_weight: float = 1.0,
        residual: bool = True,
        dropout: float = 0.1,
        graph_dropout: float = 0.1,
    ) -> None:
        super().__init__(input_dim)
        dim = hidden_dim or (128 if residual else input_dim)
        if not residual and dim != input_dim:
            raise ConfigurationError(
                f"Without residual, hidden_dim must be the input's {input_dim}."
            )
        if num_blocks < 0 or dim % 2:
            raise ConfigurationError("num_blocks cannot be negative, and hidden_dim must be even.")
        self._mask_loss_weight = mask_loss_weight
        self.attentions = nn.ModuleList(
            EntityAttention(dim, num_heads, soft_mask, graph_dropout) for _ in range(num_blocks)
        )
        # The query serves the next block's mask alone, so the last block does not update it.
        self.query_updates = nn.ModuleList(
            BiAttention(dim, dim, residual=False, dropout=dropout)
            for _ in range(num_blocks - 1 if query_update and soft_mask else 0)
        )
        self.writers = nn.ModuleList(
            BiLstm(2 * dim, dim // 2, dropout) for _ in range(num_blocks * graph_to_document)
        )
        self.gate = Gate(input_dim) if residual and num_blocks else None
        self.narrow = nn.Linear(input_dim, dim) if self.gate else nn.Identity()
        self.widen = nn.Linear(dim, input_dim) if self.gate else nn.Identity()

    def forward(self, tokens: Tensor, layout: Layout, graph: GraphBatch) -> Reasoning:
        """Takes token states, (batch_size, num_tokens, input_dim), and an `entities` graph.

        Returns the updated states and the masks' loss. The trace has `masks`, of the shape
        (batch_size, num_blocks, num_mentions), and `attention`, with num_mentions once more.
        """
        context = self.narrow(tokens).float()
        query, in_query = context[:, : layout.question_length], layout.question_mask
        logits, attentions, log_scales = [], [], graph.get("log_scales")
        for hop, attend in enumerate(self.attentions):
            mean_query = (query * in_query.unsqueeze(-1)).sum(1) / in_query.sum(1, keepdim=True)
            entities, mask_logits, attention = attend(
                tokens_to_entities(context, graph), mean_query, graph["edges"], log_scales
            )
            if hop < len(self.query_updates):
                query = self.query_updates[hop](query, in_query, entities, graph["mention_mask"])
            written = entities_to_tokens(entities.float(), graph, context.size(1))
            if self.writers:
                context = self.writers[hop](torch.cat([context, written], -1), layout.token_mask)
            else:
                context = context + written
            attentions.append(attention.detach())
            logits += [] if mask_logits is None else [mask_logits]
        tokens = context if self.gate is None else self.gate(tokens, self.widen(context))

        reasoning = Reasoning(tokens, self.pool(tokens, layout))
        if attentions:
            attention = torch.stack(attentions, dim=1)
            reasoning.trace = {"attention": attention, "masks": torch.ones_like(attention[..., 0])}
        if logits:
            stacked = torch.stack(logits, dim=1)
            reasoning.trace["masks"] = stacked.detach().sigmoid()
            # The sum over hops of each hop's mean.
            loss = binary_loss(stacked, breadth_first_masks(graph, len(logits))) * len(logits)
            reasoning.loss = self._mask_loss_weight * loss
        return reasoning

    def explain(
        self, trace: dict[str, np.ndarray], graph: Graph, nodes: list[Node], target: int | None
    ) -> Explanation:
        """Messages pass between mentions; `from` and `to` are their sentences' nodes."""
        mentions, count = graph.mentions, len(graph.mentions)
        if not (trace and mentions):
            return {"messages": [], "path": [], "entities": [], "entity_path": []}
        attention, masks = trace["attention"][:, :count, :count], trace["masks"][:, :count]
        start = graph.arrays["start"]
        targets = [number for number, (node, _) in enumerate(mentions) if node == target]
        sent = Sent.of(attention * masks[:, None, :]).by_influence(trace.get("influence"))
        path = strongest_path(sent, start * masks[0], targets)
        return {
            "messages": [
                {
                    "hop": hop + 1,
                    "from": mentions[j][0],
                    "to": mentions[i][0],
                    "weight": rounded(masks[hop, j]),
                    "attention": rounded(attention[hop, i, j]),
                    "entities": list(dict.fromkeys([mentions[j][1].key, mentions[i][1].key])),
                    "from_entity": j,
                    "to_entity": i,
                }
                for hop, i, j in listed_messages(attention, start, path)
            ],
            "path": [0, *(node for node, _ in groupby(mentions[m][0] for m in path))]
            if path
            else [],
            "entities": [
                {
                    "text": mention.text,
                    "node": node,
                    "in_question": bool(start[number]),
                    "masks": [rounded(value) for value in masks[:, number]],
                }
                for number, (node, mention) in enumerate(mentions)
            ],
            "entity_path": [number for number, _ in groupby(path)],
        }
