"""The types of what readers hand to models. Integers are padded with -1, all else with 0."""

from typing import Any, NamedTuple, NotRequired, TypedDict

from torch import Tensor


class TextBatch(TypedDict):
    # The name of the checkpoint whose tokenizer made the ids.
    encoder: str
    # Shape: (batch_size, num_tokens)
    token_ids: Tensor
    type_ids: Tensor
    markers: Tensor
    prefix_mask: Tensor
    token_to_node: Tensor
    # Each window's positions in the sequence. Shape: (batch_size, num_windows, window_length)
    windows: Tensor
    # How many of those are each question's own, and not padding.
    window_counts: tuple[int, ...]
    # The tokens in each of those, question by question.
    window_lengths: tuple[int, ...]
    # Shape: (batch_size, num_nodes)
    node_to_paragraph: Tensor
    num_paragraphs: int
    question_length: int
    # What a `CompiledEncoder` was given ahead of time.
    started: NotRequired[list[Any]]
    # From a span reader: where an answer may start or end. Shape: (batch_size, num_tokens)
    answerable: NotRequired[Tensor]
    # Tokens with one number may share a span. Shape: (batch_size, num_tokens)
    token_to_run: NotRequired[Tensor]
    # With `cues`. Shape: (batch_size, num_nodes, num_cues), and (batch_size, num_cues) for the last
    evidence_cues: NotRequired[Tensor]
    choice_cues: NotRequired[Tensor]
    yes_no_cues: NotRequired[Tensor]
    # From the `multi_hop` reader: as `token_to_run`, for sentences that were read in a row.
    token_to_stretch: NotRequired[Tensor]
    # From the `multi_hop` reader: the selector's view. Shape: (batch_size, num_paragraphs), and 2
    chances: NotRequired[Tensor]
    chain_fit: NotRequired[Tensor]
    # Whether a current document may answer in a paragraph's place. Shape: as `chances`
    outdated: NotRequired[Tensor]


class GraphBatch(TypedDict):
    """Square tensors are indexed [batch, receiver, sender]."""

    # The builder's registered name, which says which of the optional keys are here.
    kind: str
    # Layers that the deepest graph's breadth-first pass takes.
    depth: int
    edges: Tensor
    # In prediction, zeros by which a model differentiates: the logarithm of each message's scale.
    log_scales: NotRequired[Tensor]
    # `sentences`. Shape: (batch_size, num_nodes, num_nodes)
    log_weights: NotRequired[Tensor]
    schedule: NotRequired[Tensor]
    # From the `links` builder: each edge's `Link`.
    links: NotRequired[Tensor]
    # `entities`. Shape: (batch_size, num_mentions)
    mention_mask: NotRequired[Tensor]
    start: NotRequired[Tensor]
    # `entities`: each pair of a mention and one of its tokens. Shape: (batch_size, num_pairs)
    member_mention: NotRequired[Tensor]
    member_token: NotRequired[Tensor]


class SpanLabels(TypedDict):
    """-1, or no mark at all, stands for a label that is unknown."""

    # Marks on the answer's first and last tokens. Shape: (batch_size, num_tokens)
    starts: Tensor
    ends: Tensor
    # Shape: (batch_size,)
    answer_type: Tensor
    # Shape: (batch_size, num_nodes)
    support: Tensor
    # Marks the sentences of gold paragraphs where it is unknown which of them are support.
    some_support: Tensor
    # From the `multi_hop` reader. Shape: (batch_size, num_paragraphs), and (batch_size,)
    gold: NotRequired[Tensor]
    has_answer: NotRequired[Tensor]
    is_long: NotRequired[Tensor]


class CandidateBatch(TypedDict):
    # Each candidate's opening marker as a position, or 0.
    # Shape: (batch_size, num_candidates)
    markers: Tensor
    # The candidate that each token spells. Shape: (batch_size, num_tokens)
    owners: NotRequired[Tensor]
    # In its place, from `wikihop_mentions`: each mention's candidate, first token and last token.
    # Shape: (batch_size, num_mentions, 3)
    mentions: NotRequired[Tensor]
    # Shape: (batch_size, num_candidates, num_nodes)
    mentioned: Tensor


class OptionBatch(TypedDict):
    """Paragraphs or chains for a learned selector to score, each behind its question."""

    encoder: str
    # Shape: (batch_size, num_options, num_tokens)
    token_ids: Tensor
    type_ids: Tensor
    # The fast scorer's scores. Shape: (batch_size, num_options)
    prior: Tensor


class Layout(NamedTuple):
    # Shape: (batch_size, num_tokens)
    token_mask: Tensor
    # Each token's node: 0 for the question, -1 for none. Shape: (batch_size, num_tokens)
    token_to_node: Tensor
    # Each node's paragraph: -1 for the question and for padding. Shape: (batch_size, num_nodes)
    node_to_paragraph: Tensor
    num_paragraphs: int
    # The batch's longest question ends here.
    question_length: int

    @classmethod
    def of(cls, text: TextBatch) -> "Layout":
        return cls(
            text["token_ids"] >= 0,
            text["token_to_node"],
            text["node_to_paragraph"],
            text["num_paragraphs"],
            text["question_length"],
        )

    @property
    def num_nodes(self) -> int:
        return self.node_to_paragraph.size(1)

    @property
    def node_mask(self) -> Tensor:
        mask = self.node_to_paragraph >= 0
        mask[:, 0] = True
        return mask

    @property
    def question_mask(self) -> Tensor:
        """Shape: (batch_size, question_length)"""
        return self.token_to_node[:, : self.question_length] == 0
