"""What the page draws of a prediction's reasoning, over sentences or over entities."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from mhqa_plugin.explain.page.rendering import heading
from mhqa_plugin.prediction import Trace, TraceMention, TraceMessage, TraceNode

QUESTION = 0
# As in modules/reasoners/messages.py, which cannot be imported without torch.
MAX_LISTED_MESSAGES = 500
MAX_MASK_ROWS = 36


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


def sentence_view(reasoning: Trace, key: list[int]) -> GraphView:
    nodes, listed = reasoning["nodes"], reasoning["messages"]
    vertices = {QUESTION: Vertex(0, nodes[0]["text"])}
    for number, node in enumerate(nodes):
        # The `none` reasoner on an entity graph gives no depths, so there is nothing to draw.
        if number and "depth" in node:
            vertices[number] = Vertex(
                node=number,
                text=node["text"].strip(),
                title=heading(node["title"]),
                sentence=node["sentence"],
                column=node["depth"],
                arrival=node["depth"],
                role=role_of(number, reasoning["answer_node"], node["evidence"]),
                required=number in key,
                rank=strength_of(node),
            )
    messages = [_message(item, nodes) for item in listed]
    # A path through the evidence stands on no messages, so it is not drawn.
    path = [] if reasoning.get("path_source") == "evidence" else reasoning["path"]
    abridged = len(listed) >= MAX_LISTED_MESSAGES
    return GraphView("sentence", vertices, messages, path, abridged)


def _message(item: TraceMessage, nodes: list[TraceNode]) -> Message:
    source, target = item["from"], item["to"]
    together = nodes[source]["paragraph"] == nodes[target]["paragraph"]
    return Message(
        hop=item["hop"],
        source=source,
        target=target,
        weight=item["weight"],
        attention=item["attention"],
        entities=tuple(item["entities"]),
        relation="same paragraph" if together else "no shared entity",
    )


@dataclass(frozen=True)
class MaskTable:
    # Items of the prediction's `entities`, in the order of the text.
    rows: list[TraceMention]
    left_out: int


def entity_view(reasoning: Trace, key: list[int]) -> GraphView:
    """Mention m is vertex m + 1. The question reaches the start mentions in a hop numbered 0."""
    nodes, mentions = reasoning["nodes"], dict(enumerate(reasoning["entities"], 1))
    messages = [
        Message(0, QUESTION, number, 1.0, 1.0, relation="start")
        for number, mention in mentions.items()
        if mention["in_question"]
    ]
    messages += map(_entity_message, reasoning["messages"])
    arrivals = {QUESTION: -1}
    for message in sorted(messages, key=lambda message: message.hop):
        if arrivals.get(message.source, message.hop) < message.hop:
            arrivals.setdefault(message.target, message.hop)

    path = [number + 1 for number in reasoning["entity_path"]]
    # One mention stands for each key sentence that the path does not pass.
    standing: dict[int, int] = {}
    by_merit = sorted(mentions, key=lambda n: (n not in arrivals, -max(mentions[n]["masks"])))
    for number in (*path, *by_merit):
        standing.setdefault(mentions[number]["node"], number)
    required = {*path, *(standing[node] for node in key if node in standing)}

    vertices = {QUESTION: Vertex(0, nodes[0]["text"])}
    for number, mention in mentions.items():
        node, arrival = nodes[mention["node"]], arrivals.get(number)
        vertices[number] = Vertex(
            node=mention["node"],
            text=mention["text"],
            title=heading(node["title"]),
            sentence=node["sentence"],
            column=None if arrival is None else arrival + 1,
            arrival=arrival,
            role=role_of(mention["node"], reasoning["answer_node"], node["evidence"]),
            required=number in required,
            rank=max(mention["masks"]),
            masks=tuple(mention["masks"]),
        )
    abridged = len(reasoning["messages"]) >= MAX_LISTED_MESSAGES
    return GraphView("mention", vertices, messages, [QUESTION, *path] if path else [], abridged)


def _entity_message(item: TraceMessage) -> Message:
    same_entity = len(item["entities"]) == 1
    return Message(
        hop=item["hop"],
        source=item["from_entity"] + 1,
        target=item["to_entity"] + 1,
        weight=item["weight"],
        attention=item["attention"],
        entities=tuple(item["entities"]) if same_entity else (),
        relation="same sentence" if item["from"] == item["to"] else "same paragraph",
    )


def mask_table(reasoning: Trace) -> MaskTable | None:
    mentions = reasoning.get("entities")
    if not mentions:
        return None

    def merit(number: int) -> tuple[bool, bool, float]:
        mention = mentions[number]
        return number in reasoning["entity_path"], mention["in_question"], max(mention["masks"])

    kept = sorted(range(len(mentions)), key=merit, reverse=True)[:MAX_MASK_ROWS]
    return MaskTable([mentions[number] for number in sorted(kept)], len(mentions) - len(kept))
