"""Picks a file's reader by its name. A reader's library is imported only when it is needed."""

import os
import re
from collections.abc import Iterator
from importlib import import_module

from more_itertools import spy

from mhqa_plugin.corpus.documents.cutting import cut
from mhqa_plugin.corpus.documents.passage import Passage
from mhqa_plugin.corpus.documents.source import (
    MAX_DOCUMENT_BYTES,
    MAX_MARKUP_BYTES,
    MAX_RST_BYTES,
    MAX_UNPACKED_BYTES,
    Source,
    Unreadable,
)
from mhqa_plugin.errors import first_line

# The module whose `read` makes a `Document` of a `Source`, and the largest file that it takes.
_READERS = {
    **dict.fromkeys((".md", ".markdown", ".mdx"), ("markdown", MAX_MARKUP_BYTES)),
    **dict.fromkeys((".txt", ".text"), ("text", MAX_DOCUMENT_BYTES)),
    **dict.fromkeys((".html", ".htm", ".xhtml"), ("html", MAX_MARKUP_BYTES)),
    **dict.fromkeys((".adoc", ".asciidoc"), ("asciidoc", MAX_MARKUP_BYTES)),
    **dict.fromkeys((".csv", ".tsv"), ("delimited", MAX_DOCUMENT_BYTES)),
    **dict.fromkeys((".xlsx", ".xlsm"), ("excel", MAX_DOCUMENT_BYTES)),
    ".rst": ("rst", MAX_RST_BYTES),
    ".pdf": ("pdf", MAX_DOCUMENT_BYTES),
    ".docx": ("word", MAX_DOCUMENT_BYTES),
    ".pptx": ("slides", MAX_UNPACKED_BYTES),
    ".eml": ("mail", MAX_DOCUMENT_BYTES),
    ".ipynb": ("notebooks", MAX_DOCUMENT_BYTES),
}
_OF_PASSAGES = re.compile(
    r"(?:\.(?:jsonl?|ndjson|tsv|tar)|^wiki_\d+)(?:\.gz|\.bz2)?$|\.parquet$", re.IGNORECASE
)
_JSON = re.compile(r"\.(?:jsonl?|ndjson)(?:\.gz|\.bz2)?$", re.IGNORECASE)
_SAVE_AS = {
    **dict.fromkeys((".doc", ".odt", ".rtf", ".pages"), ".docx"),
    **dict.fromkeys((".xls", ".xlsb", ".ods", ".numbers"), ".xlsx"),
    **dict.fromkeys((".ppt", ".odp"), ".pptx"),
    ".msg": ".eml",
}


def why_not_read(name: str) -> str:
    """Empty for a format that we read."""
    suffix = os.path.splitext(name)[1].lower()
    if suffix in _READERS or _OF_PASSAGES.search(name):
        return ""
    remedy = f"; save it as {_SAVE_AS[suffix]}" if suffix in _SAVE_AS else ""
    return f"its format is not one that we read{remedy}"


def is_json(name: str) -> bool:
    return bool(_JSON.search(name))


def _passages(source: Source) -> Iterator[Passage]:
    from mhqa_plugin.corpus.documents.formats.records import holds_passages, read_records

    path = source.path
    if reason := why_not_read(path.name):
        raise Unreadable(reason)
    if path.suffix.lower() not in _READERS or holds_passages(path):
        return read_records(source)
    module, limit = _READERS[path.suffix.lower()]
    if path.stat().st_size > limit:
        raise Unreadable(f"it is larger than {limit // 10**6} MB")
    document = import_module(f"{__name__}.{module}").read(source)
    head, blocks = spy(document.blocks)
    opening = next((block.text for block in head if block.level), "")
    name = re.sub(r"[-_\s]+", " ", path.stem).encode(errors="replace").decode().strip()
    return cut(document._replace(blocks=blocks, title=document.title or opening or name))


def read_passages(source: Source) -> Iterator[Passage]:
    """Raises `Unreadable`. For a damaged file of passages, that may be after some have come."""
    found = False
    try:
        for passage in _passages(source):
            found = True
            yield passage
    except (Unreadable, ImportError):
        raise
    except RecursionError as error:
        raise Unreadable("it is nested too deeply") from error
    except Exception as error:  # Each parser has errors of its own.
        cause = first_line(error).rstrip(".")[:200]
        raise Unreadable(f"it is damaged or cannot be opened ({cause})") from error
    if not found:
        raise Unreadable("; ".join(["it has no text", *source.warnings[:1]]))
