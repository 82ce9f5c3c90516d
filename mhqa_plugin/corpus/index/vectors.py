"""The vectors of an index's passages, in one file beside its segments.

Rows are by their file's key, so they hold whatever happens to the segments. The file may lack some
files' rows, or be missing, and those passages are then found by their words alone.
"""

import hashlib
import json
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import simsimd
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from mhqa_plugin.storage.atomic import draft_of

VECTORS = "vectors.safetensors"


class Embed(Protocol):
    # Changes with the model. Vectors of another are of no use.
    key: str

    def __call__(self, texts: Sequence[str]) -> np.ndarray: ...


class FileRows(NamedTuple):
    # As it was embedded with the passages.
    path: str
    # Of each text that was embedded. Shape: (num_passages,)
    hashes: np.ndarray
    # In 8 bits. Shape: (num_passages, dim)
    vectors: np.ndarray


def hashes_of(texts: Iterable[str]) -> np.ndarray:
    digests = (hashlib.sha256(text.encode(errors="replace")).digest()[:8] for text in texts)
    return np.frombuffer(b"".join(digests), np.int64)


class Vectors:
    def __init__(self, model: str, files: dict[str, FileRows]) -> None:
        self.model, self.files = model, files

    @classmethod
    def load(cls, folder: Path) -> "Vectors":
        """A damaged file counts as none, and the next update makes it anew."""
        errors = (OSError, SafetensorError, ValueError, LookupError, TypeError)
        with suppress(*errors), safe_open(folder / VECTORS, "np") as stored:
            about = stored.metadata()
            hashes, vectors = stored.get_tensor("hashes"), stored.get_tensor("vectors")
            if about["checksum"] == _checksum(about["files"], vectors):
                files, start = {}, 0
                for key, path, count in json.loads(about["files"]):
                    rows = slice(start, start := start + count)
                    files[key] = FileRows(path, hashes[rows], vectors[rows])
                return cls(about["model"], files)
        return cls("", {})

    def save(self, folder: Path, like: Path) -> None:
        if not self.files:
            (folder / VECTORS).unlink(missing_ok=True)
            return
        listed = json.dumps([(key, own.path, len(own.hashes)) for key, own in self.files.items()])
        hashes = np.concatenate([rows.hashes for rows in self.files.values()])
        about = {"model": self.model, "files": listed, "checksum": _checksum(listed, self._matrix)}
        with draft_of(folder / VECTORS, like=like) as draft:
            draft.write_bytes(save({"hashes": hashes, "vectors": self._matrix}, about))

    @cached_property
    def _matrix(self) -> np.ndarray:
        return np.concatenate([rows.vectors for rows in self.files.values()])

    @cached_property
    def _ids(self) -> list[str]:
        return [f"{key}:{n}" for key, rows in self.files.items() for n in range(len(rows.hashes))]

    def mask(self, ids: set[str]) -> np.ndarray:
        return np.array([entry_id in ids for entry_id in self._ids], bool)

    def nearest(self, vector: np.ndarray, limit: int, mask: np.ndarray | None = None) -> list[str]:
        """The ids of the passages with the greatest cosine. The search is exact."""
        if not self.files:
            return []
        rows = np.arange(len(self._ids)) if mask is None else np.flatnonzero(mask)
        # Not by `cdist`, which sets the thread count of OpenMP, and with it torch's, to 1.
        distances = np.array(simsimd.cosine(self._matrix, vector[None]), ndmin=1)[rows]
        near = np.argpartition(distances, limit)[:limit] if len(rows) > limit else range(len(rows))
        return [own for _, own in sorted((distances[n], self._ids[rows[n]]) for n in near)]


def _checksum(listed: str, vectors: np.ndarray) -> str:
    return str(zlib.crc32(vectors.data, zlib.crc32(listed.encode())))
