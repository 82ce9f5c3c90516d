"""Jupyter's notebooks: text, code and what the code printed. A cell is cited as a record."""

import json
import re
from collections.abc import Iterator
from typing import Any

from mhqa_plugin.corpus.documents.blocks import Block, Document, code
from mhqa_plugin.corpus.documents.formats.markdown import markdown_blocks
from mhqa_plugin.corpus.documents.markup import blocks_of, drop_unseen, parsed
from mhqa_plugin.corpus.documents.source import MAX_MARKUP_BYTES, Source, Unreadable
from mhqa_plugin.corpus.text import whole_characters

# Colours, and the states of a progress bar before its last.
_TERMINAL = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|^[^\n]*\r(?!\n)", re.MULTILINE)
# As in `<Figure size 640x480 with 1 Axes>`, which stands for a picture.
_STAND_IN = re.compile(r"\[?<[^\n]*>\]?\s*")


def _text(value: Any) -> str:
    return whole_characters("".join(value or ""))


def _shown(cell: Any) -> Iterator[tuple[str, str]]:
    """The kind and the text of a cell's source, and of each of its outputs."""
    metadata = cell.get("metadata") or {}
    tags = {tag.replace("_", "-") for tag in metadata.get("tags") or ()}
    if "remove-cell" in tags:
        return
    if "remove-input" not in tags:
        yield cell.get("cell_type"), _text(cell.get("source"))
    for output in () if "remove-output" in tags else cell.get("outputs") or ():
        data = output.get("data") or {}
        if "text/html" in data or "text/markdown" in data:
            kind = "html" if "text/html" in data else "markdown"
            yield kind, _text(data[f"text/{kind}"])
        elif "ename" in output:
            yield "code", _text(f"{output['ename']}: {output.get('evalue', '')}")
        elif not _STAND_IN.fullmatch(text := _text(output.get("text") or data.get("text/plain"))):
            yield "code", _TERMINAL.sub("", text)


def _blocks(kind: str, text: str) -> list[Block]:
    if kind == "markdown":
        return markdown_blocks(text.replace("\r\n", "\n"))
    if kind == "html":
        drop_unseen(root := parsed(text))
        return blocks_of(root)
    return [code(text, None)] if text.strip() else []


def read(source: Source) -> Document:
    notebook = json.loads(source.text)
    if not isinstance(notebook, dict) or "cells" not in notebook:
        raise Unreadable("it is no notebook of format 4; open it in Jupyter and save it")
    parts = [(n, *part) for n, cell in enumerate(notebook["cells"], 1) for part in _shown(cell)]
    if sum(len(text) for *_, text in parts) > MAX_MARKUP_BYTES:
        raise Unreadable(f"its text is larger than {MAX_MARKUP_BYTES // 10**6} MB")
    blocks = [b._replace(places=((0, n),)) for n, kind, text in parts for b in _blocks(kind, text)]
    return Document(blocks, unit="record")
