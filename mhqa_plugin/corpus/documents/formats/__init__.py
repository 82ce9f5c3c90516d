"""Picks a file's reader by its name. A reader's library is imported only when it is needed."""

import os
import re
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path

from mhqa_plugin.corpus.documents.passage import (
    MAX_DOCUMENT_BYTES,
    MAX_MARKUP_BYTES,
    Document,
    Passage,
    Unreadable,
    cut,
)
from mhqa_plugin.errors import first_line

_READERS = {
    **dict.fromkeys((".md", ".markdown", ".mdx"), ("text", "read_markdown")),
    **dict.fromkeys((".txt", ".text", ".rst"), ("text", "read_text")),
    **dict.fromkeys((".html", ".htm", ".xhtml"), ("html", "read_html")),
    ".pdf": ("pdf", "read_pdf"),
    ".docx": ("word", "read_word"),
}
_OF_PASSAGES = re.compile(
    r"(?:\.(?:jsonl?|ndjson|tsv|tar)|^wiki_\d+)(?:\.gz|\.bz2)?$|\.parquet$", re.IGNORECASE
)
_JSON = re.compile(r"\.(?:jsonl?|ndjson)(?:\.gz|\.bz2)?$", re.IGNORECASE)


def is_known(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in _READERS or bool(_OF_PASSAGES.search(name))


def is_json(name: str) -> bool:
    return bool(_JSON.search(name))


def _document(path: Path, warn: Callable[[str], None]) -> Document:
    module, function = _READERS[path.suffix.lower()]
    limit = MAX_MARKUP_BYTES if function in ("read_markdown", "read_html") else MAX_DOCUMENT_BYTES
    if path.stat().st_size > limit:
        raise Unreadable(f"it is larger than {limit // 10**6} MB")
    document = getattr(import_module(f"{__package__}.{module}"), function)(path.read_bytes())
    if document.warning:
        warn(document.warning)
    opening = next((block.text for block in document.blocks[:1] if block.level), "")
    name = re.sub(r"[-_\s]+", " ", path.stem).encode(errors="replace").decode().strip()
    return document._replace(title=document.title or opening or name)


def read_passages(
    path: Path, warn: Callable[[str], None] = lambda _: None, is_strict: bool = False
) -> Iterator[Passage]:
    """Raises `Unreadable`. For a damaged file of passages, that may be after some have come.

    With `is_strict`, which is for JSON that nobody has named, it must plainly hold passages.
    """
    from mhqa_plugin.corpus.documents.formats.records import read_records

    found = False
    try:
        if not is_known(path.name):
            raise Unreadable("its format is not one that we read")
        is_document = path.suffix.lower() in _READERS
        for passage in (
            cut(_document(path, warn)) if is_document else read_records(path, warn, is_strict)
        ):
            found = True
            yield passage
    except (Unreadable, ImportError):
        raise
    except Exception as error:  # Five parsers, each with errors of its own.
        cause = first_line(error).rstrip(".")[:200]
        raise Unreadable(f"it is damaged or cannot be opened ({cause})") from error
    if not found:
        raise Unreadable("it has no text")
