"""Opens a piece of evidence in its document: as it was read, or the original file."""

import os
from collections.abc import Iterator
from io import BufferedReader
from urllib.parse import quote as percent_encoded
from urllib.parse import urlencode

from starlette.responses import StreamingResponse

from mhqa_plugin.corpus.index.file_states import digest_of_stream
from mhqa_plugin.corpus.index.index import Index
from mhqa_plugin.explain.page.rendering import render_page
from mhqa_plugin.explain.story import Quote, marked, where
from mhqa_plugin.records.retrieved import cited_within
from mhqa_plugin.serving.watching import View

# A file of passages may have millions.
_PASSAGES_AROUND = 50
_SHOWN_AS_TEXT = {".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc"}


def address_of(index: Index, quote: Quote, number: int, text: str) -> str:
    """It holds the file's key, which changes with its content. `text` is the whole passage's."""
    source = quote.citation["source"]
    state = index.files.get(source)
    is_current = (
        state
        and number < state.passages
        and index.get(f"{state.key}:{number}").passage.text == text
    )
    query = {"file": source, "passage": number, "start": quote.start, "end": quote.end}
    return f"source?{urlencode(query | {'v': state.key if state and is_current else ''})}#here"


def has_original(view: View, file: str) -> bool:
    """Only if all of it is served."""
    state = view.index.files.get(file)
    if not (state and state.passages and file in view.listing.files):
        return False
    return all(view.index.has(f"{state.key}:{number}") for number in range(state.passages))


def source_page(
    view: View, file: str, number: int, span: tuple[int, int], version: str, originals: bool
) -> str | None:
    """From the index alone, so no name can lead to another file. None if it lacks this one."""
    index, (start, end) = view.index, span
    if (state := index.files.get(file)) is None or not state.passages:
        return None
    has_changed = start < end and version != state.key
    first = max(min(number, state.passages - 1) - _PASSAGES_AROUND, 0)
    stop, passages, page = min(first + 2 * _PASSAGES_AROUND + 1, state.passages), [], None
    for place in range(first, stop):
        if not index.has(entry_id := f"{state.key}:{place}"):
            continue
        passage = index.get(entry_id).passage
        citation, is_linked = (
            passage.citation(file),
            place == number and start < end and not has_changed,
        )
        if is_linked:
            citation = cited_within(citation, passage.places, start, end)
            page = citation["page"]
        pieces = marked(passage.text, [(start, end, "answer")] * is_linked)
        passages.append((where(citation), pieces, is_linked))

    def address(place: int) -> str:
        query = urlencode({"file": file, "passage": place})
        return f"source?{query}" if 0 <= place < state.passages else ""

    original = f"original?{urlencode({'file': file})}" + (f"#page={page}" if page else "")
    return render_page(
        "source.html",
        file=file,
        passages=passages,
        has_changed=has_changed,
        original=original if originals and has_original(view, file) else "",
        earlier=address(first - 1),
        later=address(stop),
    )


def _blocks(stream: BufferedReader) -> Iterator[bytes]:
    with stream:
        yield from iter(lambda: stream.read(2**16), b"")


def original_file(view: View, file: str) -> StreamingResponse | None:
    """None unless its bytes are those that were indexed. No original can run as our page: a PDF
    goes to the browser's viewer, plain text is shown as such, and all else is a download."""
    if not has_original(view, file):
        return None
    path, suffix = view.listing.files[file], os.path.splitext(file)[1].lower()
    if not os.path.isfile(path):
        return None
    stream = open(path, "rb")  # noqa: SIM115  (the response closes it)
    if (
        digest_of_stream(stream, path, view.listing.is_strict(file))
        != view.index.files[file].digest
    ):
        stream.close()
        return None
    stream.seek(0)
    kind = "text/plain" if suffix in _SHOWN_AS_TEXT else "application/octet-stream"
    kind = "application/pdf" if suffix == ".pdf" else kind
    how = "attachment" if kind == "application/octet-stream" else "inline"
    name = percent_encoded(os.path.basename(file), safe="", errors="replace")
    headers = {
        "Content-Disposition": f"{how}; filename*=utf-8''{name}",
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    return StreamingResponse(_blocks(stream), headers=headers, media_type=kind)
