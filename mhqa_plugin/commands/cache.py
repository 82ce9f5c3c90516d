"""Show what the cache keeps, for which folder and how large, or clear it."""

import shutil
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mhqa_plugin.corpus.documents.listing import is_index
from mhqa_plugin.corpus.index.corpora import CacheEntry, cache_entries
from mhqa_plugin.corpus.text import printable
from mhqa_plugin.storage import cache


class _Item(NamedTuple):
    kind: str
    path: Path
    subject: str
    delete: Callable[[], None]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folders", nargs="*", help="only what holds text of these folders")
    parser.add_argument("--clear", action="store_true", help="delete it; it is made anew on use")


def _subject(entry: CacheEntry) -> str:
    names = (name if Path(name).exists() else f"{name} (gone)" for name in entry.sources)
    return ", ".join(names) or "an unknown folder"


def _items(folders: list[str]) -> Iterator[_Item]:
    for entry in cache_entries():
        if not folders or entry.overlaps(folders):
            kind = "index" if is_index(entry.folder) else "search results"
            yield _Item(kind, entry.folder, _subject(entry), partial(entry.delete, wait=True))
    if folders:
        return
    for path in cache.onnx_entries():
        yield _Item("ONNX model", path, cache.onnx_label(path), partial(shutil.rmtree, path))
    for path in sorted(cache.cache_root().glob(f"{cache.PREPROCESSING}*")):
        yield _Item("preprocessing", path, "training and evaluation data", path.unlink)


def run(args: Namespace) -> None:
    with suppress(OSError):
        cache.make_private(cache.cache_root().resolve())
    total = 0
    for item in list(_items(args.folders)):
        total += (size := cache.size_of(item.path))
        if args.clear:
            item.delete()
        print(printable(f"{size / 10**6:10,.2f} MB  {item.kind:<14}  {item.subject}"))
    print(
        f"{total / 10**6:10,.2f} MB  {'deleted from' if args.clear else 'in'} {cache.cache_root()}"
    )
