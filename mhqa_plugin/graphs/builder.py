"""The interface of graph builders."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from allennlp.common import Registrable


class NodeMention(NamedTuple):
    key: str
    # Token range in the input, the end excluded.
    first_token: int
    end_token: int
    text: str


class Node(NamedTuple):
    """The question, which is node 0, or a sentence that is read."""

    # Index in the record and in the paragraph; -1 for the question.
    paragraph: int
    sentence: int
    text: str
    entities: frozenset[str]
    mentions: tuple[NodeMention, ...] = ()
    # Entity key of the paragraph's title.
    title: str = ""
    # Which of a span reader's windows holds it.
    window: int = 0


@dataclass
class Graph:
    # The registered name of the builder, which the reasoner checks.
    kind: str
    # Batches pad integers with -1, and floats and booleans with 0.
    arrays: dict[str, np.ndarray]
    # Layers that a breadth-first pass takes. A batch has the greatest of its graphs.
    depth: int = 0
    # For a graph of mentions: each one, with its sentence's node.
    mentions: list[tuple[int, NodeMention]] = field(default_factory=list)
    # Whether anything links the question to the context.
    question_is_linked: bool = True


class GraphBuilder(Registrable):
    default_implementation = "sentences"

    def build(self, nodes: Sequence[Node]) -> Graph:
        raise NotImplementedError
