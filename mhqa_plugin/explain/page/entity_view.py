"""The entity graph of a `dfgn` prediction, and its masks."""

from dataclasses import dataclass

from mhqa_plugin.explain.page.graph_view import (
    MAX_LISTED_MESSAGES,
    QUESTION,
    GraphView,
    Message,
    Vertex,
    role_of,
)
from mhqa_plugin.explain.page.wording import heading
from mhqa_plugin.prediction import Trace, TraceMention, TraceMessage

MAX_MASK_ROWS = 36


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
    messages += map(_message, reasoning["messages"])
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


def _message(item: TraceMessage) -> Message:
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
