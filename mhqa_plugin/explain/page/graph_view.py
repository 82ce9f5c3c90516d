"""A prediction's graph as the page shows it, and the part of it that bears on the answer."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

from mhqa_plugin.explain.page.rendering import heading
from mhqa_plugin.prediction import Trace, TraceMention, TraceMessage, TraceNode, place_of
from mhqa_plugin.records import Question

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
    # Beside a story: the step that quotes each node, and a word for a hop that is not the story's.
    steps: dict[int, int] = field(default_factory=dict)
    pass_name: str = "Hop"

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
        relation="same paragraph" if together else "nearest in wording",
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
    by_priority = sorted(mentions, key=lambda n: (n not in arrivals, -max(mentions[n]["masks"])))
    for number in (*path, *by_priority):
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

    def priority(number: int) -> tuple[bool, bool, float]:
        mention = mentions[number]
        return number in reasoning["entity_path"], mention["in_question"], max(mention["masks"])

    kept = sorted(range(len(mentions)), key=priority, reverse=True)[:MAX_MASK_ROWS]
    return MaskTable([mentions[number] for number in sorted(kept)], len(mentions) - len(kept))


# A graph of this size is drawn whole.
SMALL_GRAPH = 12
MAX_PER_COLUMN = 6
MAX_UNREACHED = 3
MAX_KEY_SENTENCES = 12
MAX_MESSAGES = 48
# Columns further out are drawn only as far as a required vertex lies.
NEAR_COLUMNS = 3


def key_sentences(question: Question, reasoning: Trace) -> list[int]:
    """The path and the answer's sentence, then the best of the evidence, ours or gold."""
    nodes = reasoning["nodes"]
    ranked = sorted(range(1, len(nodes)), key=lambda number: -strength_of(nodes[number]))
    evidence = [number for number in ranked if nodes[number]["evidence"]]
    gold = []
    if question.labels and question.labels.facts:
        gold = [number for number in ranked if question.is_supporting(*place_of(nodes[number]))]
    elif question.labels and question.candidates:
        answer = question.labels.answers[0].casefold()
        gold = [number for number in ranked if answer in nodes[number]["entities"]][:1]
    chosen = [*reasoning["path"], reasoning["answer_node"], *(gold + evidence)[:MAX_KEY_SENTENCES]]
    return [number for number in dict.fromkeys(chosen) if number]


def relevant_part(graph: GraphView) -> GraphView:
    feeds = _feeds(graph)
    kept = set(graph.vertices) if len(graph.vertices) <= SMALL_GRAPH else _vertices(graph, feeds)
    on_path = set(graph.path_messages)

    def priority(message: Message) -> tuple[bool, bool, float]:
        feeding = feeds.get(message.target) == message
        return message in on_path, feeding, message.attention * message.weight

    among = [m for m in graph.messages if m.source in kept and m.target in kept]
    return replace(
        graph,
        vertices={number: vertex for number, vertex in graph.vertices.items() if number in kept},
        messages=sorted(among, key=priority, reverse=True)[:MAX_MESSAGES],
    )


def _feeds(graph: GraphView) -> dict[int, Message]:
    """For each vertex, the strongest of the first messages that come from an earlier column."""
    feeds: dict[int, Message] = {}
    for message in sorted(graph.messages, key=lambda m: (m.hop, -m.attention)):
        source, target = graph.vertices[message.source], graph.vertices[message.target]
        if source.column is None or target.column is None or source.column >= target.column:
            continue
        if message.hop >= (target.arrival or 0):
            feeds.setdefault(message.target, message)
    return feeds | {m.target: m for m in graph.path_messages if m.target not in feeds}


def _vertices(graph: GraphView, feeds: dict[int, Message]) -> set[int]:
    vertices, kept = graph.vertices, {QUESTION}

    def with_senders(number: int) -> list[int]:
        """A vertex comes with the chain that reached it, so that it does not hang in the air."""
        chain: list[int] = []
        while number not in kept and number not in chain:
            chain.append(number)
            number = feeds[number].source if number in feeds else QUESTION
        return chain

    kept.update(graph.path)
    for number, vertex in vertices.items():
        if vertex.required:
            kept.update(with_senders(number))
    last = max(NEAR_COLUMNS, *(vertices[number].column or 0 for number in kept))
    sizes = Counter(vertices[number].column for number in kept)
    for number in sorted(vertices, key=lambda n: (n not in feeds, -vertices[n].rank)):
        chain = with_senders(number)
        columns = [vertices[member].column for member in chain]
        if all(
            sizes[c] < MAX_UNREACHED if c is None else c <= last and sizes[c] < MAX_PER_COLUMN
            for c in columns
        ):
            kept.update(chain)
            sizes.update(columns)
    return kept
