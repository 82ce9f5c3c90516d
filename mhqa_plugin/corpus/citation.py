"""Where a passage of a corpus stands, and how a question came to it."""

from typing import Any, NotRequired, TypedDict


class Citation(TypedDict):
    title: str | None
    # The file, named from within the corpus's folder.
    source: str
    heading: str | None
    line: int | None
    page: int | None
    text: str
    # The passage's own, such as `id` and `url`, or its page's front matter.
    fields: dict[str, Any]


class Route(TypedDict):
    # "search", "named", "name", "hyperlink", "backlink" or "second_search".
    by: str
    # The title of the passage that led here or, if it has none, its file. None for the question.
    after: str | None
    words: str


class Retrieved(Citation):
    # Its place among its file's passages, from 0.
    number: NotRequired[int]
    # That it is part of the evidence.
    chance: float
    reached: Route
    # Pairs of an offset in `text` and the line or page that starts there.
    places: list[list[int]]
    sentence_ends: NotRequired[list[int]]
