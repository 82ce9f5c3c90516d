"""The unit that is searched and cited."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from mhqa_plugin.corpus.citation import Citation, Unit

MAX_TITLE_CHARACTERS = 300


@dataclass
class Passage:
    """Indexes store these fields by name."""

    text: str
    title: str | None = None
    # From the outermost inwards. For a table's row, they end with its captions.
    headings: Sequence[str] = ()
    # What `places` count.
    unit: Unit = "line"
    # Pairs of an offset in `text` and the line, page, slide or record that starts there.
    places: Sequence[Sequence[int]] = ()
    links: Sequence[Sequence[str]] = ()
    # Its terms, and the titles and headings that it is the first to stand under.
    subjects: Sequence[str] = ()
    # Where a file of passages gives the sentences.
    sentence_ends: Sequence[int] | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)
    # The start, end and kind of each list, piece of code and row in `text`.
    layout: Sequence[tuple[int, int, str]] = ()
    sheet: str | None = None
    row: int | None = None
    record: int | None = None

    def citation(self, source: str, copies: Sequence[str] = ()) -> Citation:
        first = self.places[0][1] if self.places else None
        return {
            "title": self.title,
            "source": source,
            "heading": " > ".join(self.headings) or None,
            "line": first if self.unit == "line" else None,
            "page": first if self.unit == "page" else None,
            "slide": first if self.unit == "slide" else None,
            "sheet": self.sheet,
            "row": self.row,
            "record": first if self.unit == "record" else self.record,
            "copies": list(copies),
            "text": self.text,
            "fields": dict(self.fields),
        }
