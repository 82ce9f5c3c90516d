"""A sparse sentence graph whose edges say why they are there."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum
from itertools import groupby, pairwise

import numpy as np

from mhqa_plugin.corpus.text import plain_spaces, stems_of
from mhqa_plugin.graphs.builder import Graph, GraphBuilder, Node
from mhqa_plugin.graphs.schedule import UNREACHED, breadth_first_schedule, depths


class Link(IntEnum):
    """How a sender stands to a receiver. Archives hold weights by these numbers."""

    NONE = 0
    # Within a paragraph.
    PRECEDES = 1
    FOLLOWS = 2
    OPENS = 3
    OPENED_BY = 4
    # Between paragraphs, by what the question does not say.
    SHARES_WORDS = 5
    SHARES_ENTITY = 6
    NAMES = 7
    NAMED_BY = 8
    # By a title that the question has too.
    NAMES_ASKED = 9
    ASKED_NAMED_BY = 10
    # With the question.
    ASKS_WORDS = 11
    WORDS_ASKED = 12
    ASKS_ENTITY = 13
    ENTITY_ASKED = 14
    ASKS_TITLE = 15
    TITLE_ASKED = 16
    # The best that joins a part of the graph to the rest.
    NEAREST = 17


# A word links sentences if at most so many have it, and they share two such words.
_RARE = 3
_SHUFFLES = 32


@GraphBuilder.register("links")
class LinkGraphBuilder(GraphBuilder):
    """Ours, registered as `links`. docs/chains.md lists its edges. Any `sentences` reasoner fits.

    Every sentence can be reached from the question, and no edge needs a capital letter. `rewire`
    is a control: sentences swap places, in the one of several random ways that keeps fewest edges.
    """

    def __init__(self, rewire: bool = False) -> None:
        self._rewire = rewire

    def build(self, nodes: Sequence[Node]) -> Graph:
        stems = [stems_of(node.text) for node in nodes]
        links, strengths = _links(nodes, stems)
        is_linked = bool(links[0].any())
        _connect(links, stems)
        if self._rewire:
            order = _least_alike(links > 0, seed=zlib.crc32(plain_spaces(nodes[0].text).encode()))
            links, strengths = links[order], strengths[order]
        return link_graph(links, -np.logaddexp(0, -strengths), is_linked)


def link_graph(links: np.ndarray, log_weights: np.ndarray, is_linked: bool = True) -> Graph:
    edges = links > 0
    schedule = breadth_first_schedule(edges)
    arrays = {
        "edges": edges,
        "log_weights": (log_weights * edges).astype(np.float32),
        "schedule": schedule,
        "links": links,
    }
    return Graph("sentences", arrays, int(schedule.max()), question_is_linked=is_linked)


def _shared_counts(sets: Sequence[Iterable[str]], most_holders: int) -> np.ndarray:
    """The diagonal means nothing."""
    holders = defaultdict(list)
    for index, items in enumerate(sets):
        for item in items:
            holders[item].append(index)
    counts = np.zeros((len(sets), len(sets)), dtype=np.float32)
    for group in holders.values():
        if len(group) == 2 <= most_holders:  # By far the commonest, and quicker so.
            first, second = group
            counts[first, second] += 1
            counts[second, first] += 1
        elif 1 < len(group) <= most_holders:
            places = np.array(group)
            counts[places[:, None], places] += 1
    return counts


def _links(nodes: Sequence[Node], stems: list[set[str]]) -> tuple[np.ndarray, np.ndarray]:
    """Each edge's Link, and how many entities it stands for. A later kind replaces an earlier."""
    count, asked = len(nodes), nodes[0].entities
    links = np.zeros((count, count), dtype=np.int8)

    def join(sender: int, receiver: int, forward: Link, back: Link) -> None:
        links[receiver, sender], links[sender, receiver] = forward, back

    places = np.array([node.paragraph for node in nodes])
    apart = places[:, None] != places[None, :]
    rare_words = _shared_counts([found - stems[0] for found in stems], _RARE)
    entities = _shared_counts([node.entities - asked for node in nodes], count) * apart
    links[apart & (rare_words >= 2)] = Link.SHARES_WORDS
    links[entities > 0] = Link.SHARES_ENTITY

    paragraphs = [list(own) for _, own in groupby(range(1, count), places.__getitem__)]
    openings = defaultdict(list)
    for own in paragraphs:
        openings[nodes[own[0]].title].append(own[0])
        for earlier, later in pairwise(own):
            join(earlier, later, Link.PRECEDES, Link.FOLLOWS)
        for later in own[1:]:
            join(own[0], later, Link.OPENS, Link.OPENED_BY)
    for sender, node in enumerate(nodes[1:], 1):
        for title in sorted(node.entities & openings.keys() - {node.title, ""}):
            is_new = title not in asked
            for opening in openings[title]:
                join(
                    sender,
                    opening,
                    Link.NAMES if is_new else Link.NAMES_ASKED,
                    Link.NAMED_BY if is_new else Link.ASKED_NAMED_BY,
                )

    overlaps = [len(found & stems[0]) for found in stems[1:]]
    most = max(overlaps, default=0)
    for number, node in enumerate(nodes[1:], 1):
        if overlaps[number - 1] == most > 0:
            join(0, number, Link.ASKS_WORDS, Link.WORDS_ASKED)
        if shared := len(node.entities & asked):
            join(0, number, Link.ASKS_ENTITY, Link.ENTITY_ASKED)
            entities[0, number] = entities[number, 0] = shared
    for title in asked & openings.keys():
        for opening in openings[title]:
            join(0, opening, Link.ASKS_TITLE, Link.TITLE_ASKED)
    return links, entities


def _connect(links: np.ndarray, stems: list[set[str]]) -> None:
    """Joins each part that the question cannot reach, where it shares most words with the rest."""
    reached = depths(links > 0) != UNREACHED
    if reached.all():
        return
    shared = _shared_counts(stems, len(stems))
    while not reached.all():
        inside, outside = np.flatnonzero(reached), np.flatnonzero(~reached)
        row, column = divmod(int(shared[np.ix_(inside, outside)].argmax()), len(outside))
        links[inside[row], outside[column]] = links[outside[column], inside[row]] = Link.NEAREST
        frontier = outside[[column]]
        while len(frontier):
            reached[frontier] = True
            frontier = np.flatnonzero(links[frontier].any(axis=0) & ~reached)


def _least_alike(edges: np.ndarray, seed: int) -> tuple[np.ndarray, ...]:
    generator = np.random.default_rng(seed)
    orders = (np.append(0, 1 + generator.permutation(len(edges) - 1)) for _ in range(_SHUFFLES))
    return min((np.ix_(order, order) for order in orders), key=lambda o: (edges & edges[o]).sum())
