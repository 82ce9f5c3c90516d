"""The sentence graph of a `bfr`, `gat` or `none` prediction."""

from mhqa_plugin.explain.page.graph_view import (
    MAX_LISTED_MESSAGES,
    QUESTION,
    GraphView,
    Message,
    Vertex,
    role_of,
    strength_of,
)
from mhqa_plugin.explain.page.wording import heading
from mhqa_plugin.prediction import Trace, TraceMessage, TraceNode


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
