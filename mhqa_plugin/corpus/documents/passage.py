"""What a file is read into: first blocks, and then passages."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mhqa_plugin.corpus.citation import Citation
from mhqa_plugin.errors import InputError


class Unreadable(InputError):
    """The message says why, and leaves it to the caller to name the file."""

    @property
    def may_pass(self) -> bool:
        """Whether the cause lay with the machine, and not with the file."""
        cause = self.__cause__
        return isinstance(cause, MemoryError) or (isinstance(cause, OSError) and bool(cause.errno))


class Block(NamedTuple):
    """A paragraph, a list's item, a table's row or a heading."""

    text: str
    # Pairs of an offset in `text` and the line or page that starts there.
    places: tuple[tuple[int, int], ...] = ()
    # 1 to 6 for a heading.
    level: int = 0
    # The words and the target of each hyperlink.
    links: tuple[tuple[str, str], ...] = ()
    # What it sets out to define, as a glossary's entry does.
    term: str = ""


def joined(lines: Iterable[tuple[str, int | None]], between: str = " ") -> Block:
    """One block from lines, each with its own number or its page's."""
    kept, places, offset = [], list[tuple[int, int]](), 0
    for text, place in lines:
        if text:
            if place and not (places and places[-1][1] == place):
                places.append((offset, place))
            kept.append(text)
            offset += len(text) + len(between)
    return Block(between.join(kept), tuple(places))


class Document(NamedTuple):
    blocks: list[Block]
    title: str = ""
    # What a block's places count.
    unit: str = "line"
    fields: Mapping[str, Any] = {}
    # What was left out of it.
    warning: str = ""


@dataclass
class Passage:
    """Indexes store these fields by name."""

    text: str
    title: str | None = None
    # From the outermost inwards.
    headings: Sequence[str] = ()
    unit: str = "line"
    # Pairs of an offset in `text` and the line or page that starts there.
    places: Sequence[Sequence[int]] = ()
    links: Sequence[Sequence[str]] = ()
    # Its terms, and the titles and headings that it is the first to stand under.
    subjects: Sequence[str] = ()
    # Where a file of passages gives the sentences.
    sentence_ends: Sequence[int] | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)

    def citation(self, source: str) -> Citation:
        first = self.places[0][1] if self.places else None
        return {
            "title": self.title,
            "source": source,
            "heading": " > ".join(self.headings) or None,
            "line": first if self.unit == "line" else None,
            "page": first if self.unit == "page" else None,
            "text": self.text,
            "fields": dict(self.fields),
        }
