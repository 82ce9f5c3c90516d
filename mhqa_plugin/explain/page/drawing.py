"""Lays a graph out in columns, by distance from the question."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from mhqa_plugin.explain.page.graph_view import QUESTION, GraphView, Message, Vertex
from mhqa_plugin.explain.page.rendering import counted, shortened

Point = tuple[float, float]
# Columns share the page's width, each with the gap before it, within these bounds.
_PAGE_WIDTH, _NARROWEST, _WIDEST = 1120, 256, 380
_QUESTION_WIDTH, _QUESTION_HEIGHT = 150, 104
_HEIGHTS = {"sentence": 62, "mention": 46}
_ROW_GAP, _TOP, _MARGIN = 14, 32, 4
_LABEL_HEIGHT, _LETTER_WIDTH = 14, 5.8


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    def overlaps(self, other: "Box") -> bool:
        return (
            self.x < other.x + other.width
            and other.x < self.x + self.width
            and self.y < other.y + other.height
            and other.y < self.y + self.height
        )


class Curve(NamedTuple):
    """A cubic Bézier curve."""

    start: Point
    first_control: Point
    second_control: Point
    end: Point

    @classmethod
    def joining(cls, source: Box, target: Box) -> "Curve":
        """From side to side across a gap or, within a column, an arc on its right."""
        y0, y1 = source.y + source.height / 2, target.y + target.height / 2
        if source.x == target.x:
            # Arcs keep to the near corners, clear of the edges that cross the gap.
            x, inward = source.x + source.width, source.height / (4 if y1 > y0 else -4)
            reach = x + min(20 + abs(y1 - y0) / 7, 70)
            y0, y1 = y0 + inward, y1 - inward
            return cls((x, y0), (reach, y0), (reach, y1), (x, y1))
        if source.x < target.x:
            x0, x1 = source.x + source.width, target.x
        else:
            x0, x1 = source.x, target.x + target.width
        middle = (x0 + x1) / 2
        return cls((x0, y0), (middle, y0), (middle, y1), (x1, y1))

    def at(self, t: float) -> Point:
        shares = ((1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3)
        return (
            sum(share * x for share, (x, _) in zip(shares, self, strict=True)),
            sum(share * y for share, (_, y) in zip(shares, self, strict=True)),
        )

    @property
    def svg(self) -> str:
        start, *rest = (f"{x:.0f} {y:.0f}" for x, y in self)
        return f"M{start}C{' '.join(rest)}"


@dataclass(frozen=True)
class Column:
    x: int
    heading: str
    left_out: int


@dataclass(frozen=True)
class Edge:
    # One sender's messages to one receiver, hop by hop.
    messages: list[Message]
    curve: Curve
    on_path: bool
    # "forward" from the question, "backward", or "sideways" within a column.
    direction: str
    label: str
    label_box: Box
    # Where labels would cover each other, the weaker edge shows its own only under the pointer.
    label_fits: bool

    @property
    def widths(self) -> list[float]:
        """One for each message, since DFGN's masks change from hop to hop."""
        return [round(0.6 + 3 * message.weight, 1) for message in self.messages]


@dataclass(frozen=True)
class Drawing:
    width: int
    height: int
    columns: list[Column]
    vertices: dict[int, Vertex]
    boxes: dict[int, Box]
    # The most important last, so that they are drawn on top.
    edges: list[Edge]
    num_messages: int
    # The hops that can be stepped through, each with the x of the column that it reaches.
    steps: tuple[tuple[int, int], ...] = ()


def draw(part: GraphView, whole: GraphView) -> Drawing:
    members: dict[int | None, list[int]] = defaultdict(list)
    for number, vertex in part.vertices.items():
        members[vertex.column].append(number)
    totals = Counter(vertex.column for vertex in whole.vertices.values())
    pitch = _HEIGHTS[part.unit] + _ROW_GAP
    tallest = max(max(map(len, members.values())) * pitch - _ROW_GAP, _QUESTION_HEIGHT)
    share = (_PAGE_WIDTH - _QUESTION_WIDTH) // (len(members) - 1)
    share = min(max(share, _NARROWEST), _WIDEST)
    gap = share * 2 // 5
    width = share - gap

    boxes = {QUESTION: Box(_MARGIN, _TOP, _QUESTION_WIDTH, _QUESTION_HEIGHT)}
    columns, x = [], _MARGIN + _QUESTION_WIDTH
    for column in sorted(members, key=lambda column: (column is None, column))[1:]:
        x += gap
        numbers = _near_their_senders(members[column], part.messages, boxes)
        for row, number in enumerate(numbers):
            boxes[number] = Box(x, _TOP + row * pitch, width, _HEIGHTS[part.unit])
        columns.append(Column(x, _heading(column, whole), totals[column] - len(numbers)))
        x += width
    edges = _edges(part, set(whole.path_messages), boxes, gap)
    labels = [edge.label_box for edge in edges if edge.label_fits]
    arcs = [round(edge.curve.at(0.5)[0]) for edge in edges]
    right = max([x, *arcs, *(label.x + label.width for label in labels)])
    return Drawing(
        width=right + _MARGIN,
        height=_TOP + tallest + _MARGIN,
        columns=columns,
        vertices=part.vertices,
        boxes=boxes,
        edges=edges[::-1],
        num_messages=sum(message.hop > 0 for message in part.messages),
        steps=_steps(part, boxes),
    )


def _steps(part: GraphView, boxes: dict[int, Box]) -> tuple[tuple[int, int], ...]:
    """A later hop of a sentence graph reaches nothing new. DFGN's masks change in every hop."""
    places = {v.arrival: boxes[n].x for n, v in part.vertices.items() if v.arrival is not None}
    last = max(places)
    count = part.num_hops if part.unit == "mention" else min(part.num_hops, last)
    return tuple((hop, places.get(hop, places[last])) for hop in range(1, count + 1))


def _heading(column: int | None, graph: GraphView) -> str:
    if graph.unit == "sentence":
        return "Unreachable" if column is None else counted(column, graph.pass_name.lower())
    if column is None:
        # Mentions have no depth in a prediction; we follow the messages, and may lack some.
        return "No listed route" if graph.abridged else "Not reached"
    return "Start" if column == 1 else counted(column - 1, graph.pass_name.lower())


def _near_their_senders(
    numbers: list[int], messages: list[Message], placed: dict[int, Box]
) -> list[int]:
    """Orders a column so that few edges cross."""

    def height(number: int) -> float:
        senders = [m.source for m in messages if m.target == number and m.source in placed]
        return fmean(placed[sender].y for sender in senders) if senders else float("inf")

    return sorted(numbers, key=height)


def _edges(part: GraphView, path: set[Message], boxes: dict[int, Box], gap: int) -> list[Edge]:
    pairs: dict[tuple[int, int], list[Message]] = defaultdict(list)
    for message in sorted(
        part.messages, key=lambda m: (m not in path, boxes[m.source].x >= boxes[m.target].x)
    ):
        pairs[message.source, message.target].append(message)
    edges, taken = [], list(boxes.values())
    for (source, target), messages in pairs.items():
        curve = Curve.joining(boxes[source], boxes[target])
        on_path, advance = not path.isdisjoint(messages), boxes[target].x - boxes[source].x
        direction = "forward" if advance > 0 else "backward" if advance else "sideways"
        label = shortened(messages[0].label, int((gap - 6) / _LETTER_WIDTH))
        places = _label_places(curve, label, gap, beside=not advance)
        free = [box for box in places if not any(map(box.overlaps, taken))]
        fits = bool(free) and (on_path or bool(messages[0].entities))
        taken += free[:1] if fits else []
        messages.sort(key=lambda message: message.hop)
        edges.append(Edge(messages, curve, on_path, direction, label, (free or places)[0], fits))
    return edges


def _label_places(curve: Curve, label: str, gap: int, beside: bool) -> list[Box]:
    """Places along the curve, the best first, each kept within the gap between two columns."""
    width = round(len(label) * _LETTER_WIDTH)
    left = min(curve.start[0], curve.end[0]) + 2
    places = []
    for t in (0.5, 0.62, 0.38, 0.74, 0.26):
        x, y = curve.at(t)
        x = min(max(x if beside else x - width / 2, left), left + gap - 4 - width)
        places.append(Box(round(x), round(y - _LABEL_HEIGHT / 2), width, _LABEL_HEIGHT))
    return places
