"""Chooses the part of a large graph that bears on the answer."""

from collections import Counter
from dataclasses import replace

from mhqa_plugin.explain.page.graph_view import QUESTION, GraphView, Message, strength_of
from mhqa_plugin.prediction import Trace, place_of
from mhqa_plugin.records import Question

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

    def merit(message: Message) -> tuple[bool, bool, float]:
        feeding = feeds.get(message.target) == message
        return message in on_path, feeding, message.attention * message.weight

    among = [m for m in graph.messages if m.source in kept and m.target in kept]
    return replace(
        graph,
        vertices={number: vertex for number, vertex in graph.vertices.items() if number in kept},
        messages=sorted(among, key=merit, reverse=True)[:MAX_MESSAGES],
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
