"""Plain text, whose wrapped lines are rejoined."""

from collections.abc import Iterator, Sequence

from mhqa_plugin.corpus.documents.blocks import Block, Document, joined
from mhqa_plugin.corpus.documents.source import Source
from mhqa_plugin.corpus.sentences import LIST_MARKER, layout_ends


def unwrapped(text: str, places: Sequence[int | None]) -> Iterator[Block]:
    """A block for each run of lines that continue one another. `places` has one for each line."""
    start, number = 0, 0
    for end in layout_ends(text):
        lines = text[start:end].split("\n")
        block = joined(
            zip(map(str.strip, lines), places[number : number + len(lines)], strict=True)
        )
        yield block._replace(kind="item") if LIST_MARKER.match(block.text) else block
        start, number = end, number + len(lines) - 1


def read(source: Source) -> Document:
    text = source.text
    return Document(list(unwrapped(text, range(1, text.count("\n") + 2))))
