"""Brings an index's vectors up to date with its passages."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from more_itertools import chunked
from tqdm import tqdm

from mhqa_plugin.corpus.documents import Passage
from mhqa_plugin.corpus.documents.listing import INDEX_MARK
from mhqa_plugin.corpus.index.index import Index
from mhqa_plugin.corpus.index.terms import context_of
from mhqa_plugin.corpus.index.vectors import VECTORS, Embed, FileRows, Vectors, hashes_of

# Unasked, a larger file or corpus is not embedded. Such a file is a dump of data.
MOST_OF_FILE, MOST_OF_CORPUS = 20_000, 300_000
# On two cores of a recent processor.
_PASSAGES_A_MINUTE = 10_000
_CHUNK = 64


class Embedding(NamedTuple):
    embed: Embed
    # Whether to embed a corpus of any size.
    is_forced: bool = False


def described(passage: Passage, path: str) -> tuple[str, int]:
    """What the models of search read of a passage, and where its own text starts in that."""
    context = context_of(passage, [path], " > ")
    return (f"{context}: {passage.text}", len(context) + 2) if context else (passage.text, 0)


def _wanted(sizes: dict[str, int], is_forced: bool) -> list[str]:
    small = [key for key, size in sizes.items() if is_forced or size <= MOST_OF_FILE]
    return small if is_forced or sum(map(sizes.__getitem__, small)) <= MOST_OF_CORPUS else []


def _embedded(
    index: Index, keys: list[str], old: Vectors, embed: Embed
) -> Iterator[tuple[str, FileRows]]:
    """An edit leaves most of a file's passages as they were, and those keep their vectors."""
    rows = old.files.values() if old.model == embed.key else ()
    known = {
        h: vector
        for own in rows
        for h, vector in zip(own.hashes.tolist(), own.vectors, strict=True)
    }
    total = sum(map(index.sizes.__getitem__, keys))
    with tqdm(total=total, desc="embedding", unit="passage", delay=1) as bar:
        # Several small files at a time, to keep every core busy.
        for group in chunked(keys, _CHUNK):
            paths = {key: index.paths_of(key)[0] for key in group}
            texts = {
                k: [described(e.passage, paths[k])[0] for e in index.entries_of(k)] for k in group
            }
            hashes = {key: hashes_of(own) for key, own in texts.items()}
            pairs = (
                pair for key in group for pair in zip(hashes[key].tolist(), texts[key], strict=True)
            )
            new = {h: text for h, text in pairs if h not in known}
            bar.update(sum(map(len, texts.values())) - len(new))
            for chunk in chunked(new, _CHUNK):
                known.update(zip(chunk, embed([new[h] for h in chunk]), strict=True))
                bar.update(len(chunk))
            for key, own in hashes.items():
                yield key, FileRows(paths[key], own, np.stack([known[h] for h in own.tolist()]))


def update_vectors(index: Index, embedding: Embedding | None) -> None:
    """Without an `embedding`, it only drops those of text that has gone. For the `sole_writer`."""
    old, mark = Vectors.load(index.folder), index.folder / INDEX_MARK
    model = embedding.embed.key if embedding else old.model
    files = {
        key: rows
        for key, rows in old.files.items()
        if key in index.sizes and rows.path == index.paths_of(key)[0] and model == old.model
    }
    is_stale = len(files) < len(old.files) or (not files and (index.folder / VECTORS).exists())
    if is_stale:  # First, since embedding may be cut short.
        Vectors(model, files).save(index.folder, mark)
    keys = _wanted(index.sizes, embedding.is_forced) if embedding else []
    if embedding and (missing := [key for key in keys if key not in files]):
        try:
            files.update(_embedded(index, missing, old, embedding.embed))
        finally:
            Vectors(model, files).save(index.folder, mark)


def why_unembedded(index: Index, model: str) -> str:
    """Says how many passages have no vector from this model. Empty if all have one."""
    have = index.vectors.files if index.vectors.model == model else {}
    count = sum(size for key, size in index.sizes.items() if key not in have)
    minutes = -(-count // _PASSAGES_A_MINUTE)
    return (
        f"{count:,} of {index.size:,} passages have no vectors, and are searched only by their "
        f"words. `allennlp mhqa index --vectors` adds them, in about {minutes:,} min."
    ) * bool(count)
