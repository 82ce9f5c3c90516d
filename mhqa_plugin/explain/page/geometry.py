"""Boxes and curves, in the pixels of a drawing."""

from typing import NamedTuple

Point = tuple[float, float]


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
