"""Tells which files an index already has, and which must be read."""

import hashlib
import os
import secrets
from collections.abc import Mapping
from contextlib import suppress
from io import BufferedReader

from mhqa_plugin.corpus.documents import Listing, Source
from mhqa_plugin.corpus.index.index import FileState


def _stamp(path: str | os.PathLike[str], is_strict: bool = False) -> str:
    found = os.stat(path)
    times = f"{found.st_mtime_ns} {found.st_ctime_ns}"
    return f"{os.path.basename(path)!a} {found.st_size} {times} {found.st_ino}{'!' * is_strict}"


def _stamp_if_any(name: str, paths: Mapping[str, str]) -> str:
    with suppress(KeyError, OSError):
        return _stamp(paths[name])
    return ""


def digest_of(path: str | os.PathLike[str], is_strict: bool = False) -> str:
    with open(path, "rb") as stream:
        return digest_of_stream(stream, path, is_strict)


def digest_of_stream(stream: BufferedReader, path: str | os.PathLike[str], is_strict: bool) -> str:
    digest = hashlib.file_digest(stream, "sha256")
    digest.update(os.fsencode(os.path.splitext(path)[1].lower()) + b"/" * is_strict)
    return digest.hexdigest()[:20]


def _key(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]


def _has_its_needs(name: str, state: FileState, listing: Listing) -> bool:
    needs = state.needs.items()
    return name in state.needs and all(
        _stamp_if_any(n, listing.paths) == stamp for n, stamp in needs
    )


def states_of(listing: Listing, old: Mapping[str, FileState]) -> dict[str, FileState]:
    """A file that is still to be read has -1 passages. A skipped one is tried again if touched."""
    by_stamp = {state.stamp: state for state in old.values()}
    by_key = {state.key: state for state in old.values() if state.passages}
    keys, states = dict[str, str](), {}
    for name, path in listing.files.items():
        is_strict = listing.is_strict(name)
        try:
            stamp = _stamp(path, is_strict)
            known = old[name] if name in old and old[name].stamp == stamp else by_stamp.get(stamp)
            digest = known.digest if known else digest_of(path, is_strict)
        except OSError as error:
            listing.skipped[name] = f"it cannot be opened ({error.strerror})"
            continue
        # An untitled file takes its title from its name, and copies take the first one's.
        key = keys.setdefault(digest, _key(digest, os.path.basename(path)))
        if not (known and (known.key == key or _has_its_needs(name, known, listing))):
            known = by_key.get(key) or FileState(key, "", -1, "", digest)
        states[name] = known._replace(stamp=stamp, path=listing.searchable(name))
    return states


def once_read(source: Source, state: FileState, start_ns: int) -> FileState:
    """Completes the state of a file whose reading began at that time."""
    paths, state = source.folder.paths, state._replace(read_at=start_ns // 10**9)
    try:
        now = digest_of(source.path, source.is_strict), _stamp(source.path, source.is_strict)
        changes = (os.stat(paths[name]).st_ctime_ns for name in source.needs if name in paths)
        is_steady = now == (state.digest, state.stamp) and max(changes, default=0) < start_ns
    except OSError:
        is_steady = False
    if not is_steady:  # No content has this key, so the next update reads the file again.
        return state._replace(key=secrets.token_hex(10), stamp="")
    if not source.needs:
        return state
    needs = {name: _stamp_if_any(name, paths) for name in sorted({source.name, *source.needs})}
    return state._replace(key=_key(state.key, source.name, needs), needs=needs)


def unchanged(listing: Listing, old: Mapping[str, FileState]) -> dict[str, FileState]:
    """The files that are still there as they were read, by whatever names the listing has."""
    stamps = {"", *(_stamp_if_any(name, listing.paths) for name in listing.paths)}
    outdated = {
        state.key
        for state in old.values()
        if not (state.stamp and stamps.issuperset([state.stamp.rstrip("!"), *state.needs.values()]))
    }
    return {name: state for name, state in old.items() if state.key not in outdated}
