"""The one form in which sentence graphs and entity graphs are drawn."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from mhqa_plugin.prediction import TraceNode

QUESTION = 0
# As in modules/reasoners/messages.py, which cannot be imported without torch.
MAX_LISTED_MESSAGES = 500


@dataclass(frozen=True)
class Vertex:
    """The question, a sentence or a mention."""

    # The place of its sentence in the prediction's `nodes`.
    node: int
    text: str
    title: str = "Question"
    sentence: int | None = None
    # None if nothing leads here from the question.
    column: int | None = 0
    # The hop after which the question's signal is here.
    arrival: int | None = 0
    # "question", "answer", "evidence", or nothing.
    role: str = "question"
    # Whether it is drawn however large the graph is. The others compete by `rank`.
    required: bool = True
    rank: float = 0.0
    masks: tuple[float, ...] = ()


@dataclass(frozen=True)
class Message:
    hop: int
    source: int
    target: int
    weight: float
    attention: float
    # The entities that join the two ends, and what joins them if none does.
    entities: tuple[str, ...] = ()
    relation: str = ""

    @property
    def label(self) -> str:
        return ", ".join(self.entities) or self.relation


@dataclass(frozen=True)
class GraphView:
    # What a vertex is: "sentence" or "mention".
    unit: str
    vertices: dict[int, Vertex]
    messages: list[Message]
    # Vertices, from the question to the answer.
    path: list[int]
    # Whether the prediction lists only some of its messages.
    abridged: bool = False

    @property
    def num_hops(self) -> int:
        return max((message.hop for message in self.messages), default=0)

    @cached_property
    def path_messages(self) -> list[Message]:
        """The message behind each step. A pair can talk in several hops; steps take the first."""
        steps: list[Message] = []
        for pair in pairwise(self.path):
            after = steps[-1].hop if steps else -1
            sent = [m for m in self.messages if (m.source, m.target) == pair and m.hop > after]
            steps += sorted(sent, key=lambda message: message.hop)[:1]
        return steps


def role_of(node: int, answer_node: int | None, evidence: bool) -> str:
    return "answer" if node == answer_node else "evidence" if evidence else ""


def strength_of(node: TraceNode) -> float:
    """How much the model made of a sentence."""
    return node.get("support") or node.get("sentence_score") or 0.0
