"""Where the question, the sentences and the paragraphs lie in a batch of tokens."""

from typing import NamedTuple

from torch import Tensor

from mhqa_plugin.modules.batches import TextBatch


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
