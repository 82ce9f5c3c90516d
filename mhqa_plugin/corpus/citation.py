"""Where a passage of a corpus stands, and how a question came to it."""

from typing import Any, Literal, NotRequired, TypedDict, get_args

# What may change within a passage. A passage counts its places in the first of these that it has.
Unit = Literal["line", "page", "slide", "record"]
UNITS: tuple[Unit, ...] = get_args(Unit)


class Citation(TypedDict):
    title: str | None
    # The file, named from within the corpus's folder.
    source: str
    heading: str | None
    line: int | None
    page: int | None
    slide: int | None
    sheet: str | None
    row: int | None
    # Of a file of passages, or a notebook's cell. From 1, as the others are.
    record: int | None
    # The other files with the same content.
    copies: list[str]
    text: str
    # The passage's own, such as `id` and `url`, or its page's front matter.
    fields: dict[str, Any]


class Hop(TypedDict):
    """A name that was read on the way, in the place of these words of the question."""

    words: str
    answer: str
    # The passage that gave it, and where it stands there.
    source: str
    number: int
    start: int


class Route(TypedDict):
    # "search", "asked_again", "named", "name", "hyperlink", "backlink" or "second_search".
    by: str
    # The title of the passage that led here or, if it has none, its file. None for the question.
    after: str | None
    words: str
    # If it was found by asking again.
    hops: NotRequired[list[Hop]]


class Retrieved(Citation):
    # Its place among its file's passages, from 0.
    number: NotRequired[int]
    # That it is part of the evidence.
    chance: float
    reached: Route
    # Set if its document is superseded or a draft, and a current one may answer in its place.
    outdated: NotRequired[bool]
    # Pairs of an offset in `text` and the line, page, slide or record that starts there.
    places: list[list[int]]
    # The start and end in `text` of each "list", piece of "code" and table's "row".
    layout: NotRequired[list[list[Any]]]
    sentence_ends: NotRequired[list[int]]
