"""Keeps the served index in step with its folder, by the system's notices of changes."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event, Thread

from watchfiles import Change, watch

from mhqa_plugin.corpus.documents import Listing
from mhqa_plugin.corpus.documents.formats import why_not_read
from mhqa_plugin.corpus.documents.ignoring import IGNORE_FILES
from mhqa_plugin.corpus.documents.listing import HIDDEN, is_index
from mhqa_plugin.corpus.index.corpora import Snapshot, snapshot
from mhqa_plugin.corpus.index.index import Index
from mhqa_plugin.errors import first_line
from mhqa_plugin.retrieval import Retriever

logger = logging.getLogger(__name__)

# A network share gives no notice of what other machines change. So we also look unprompted: at
# most every two seconds, and so seldom that it takes this share of a core.
_LEAST_SECONDS, _SHARE_OF_CORE = 2.0, 0.002
_TICK_MS = 250


@dataclass(frozen=True)
class View:
    """What is served now."""

    index: Index
    # For readers, and so without any path of the server's. Empty if all is well.
    problem: str = ""
    # Empty for a corpus that is an index.
    listing: Listing = field(default_factory=Listing)
    # The files that gave no passage, each with the reason.
    skipped: dict[str, str] = field(default_factory=dict)


class Watcher:
    def __init__(self, retriever: Retriever) -> None:
        self._sources, self._options = retriever.sources, retriever.ignore_options
        self._embedding, self._scope = retriever.embedding, retriever.scope
        self.view = View(retriever.index)
        self._stopped, self._ready = Event(), Event()
        # The folders that are read; the sources and the folders above them; and all to watch.
        self._inside, self._way, self._folders = set[str](), set[str](), set[str]()
        # The names of the files that documents include, which may be of any format.
        self._included = set[str]()
        self._next_look, self._pause, self._reported = 0.0, _LEAST_SECONDS, ""

    @contextmanager
    def running(self) -> Iterator[None]:
        self._stopped.clear()
        thread = Thread(target=self._run, daemon=True)
        thread.start()
        try:
            self._ready.wait()
            yield
        finally:
            self._stopped.set()
            thread.join(1)  # An index that is cut off in mid-write stays as it was.

    def _run(self) -> None:
        self._look()
        while not self._stopped.is_set():
            try:
                self._watch()
            except FileNotFoundError:  # A folder went before its watch began.
                self._look()
            except Exception as error:  # As when the system allows no more watches.
                logger.warning("Edits will be slow to show: %s", first_line(error))
                self._ready.set()
                while not self._stopped.wait(max(self._next_look - time.monotonic(), 0)):
                    self._look()

    def _watch(self) -> None:
        """Until other folders need watching. Ignored ones are never watched."""
        folders, is_new = self._folders, True
        notices = watch(
            *folders,
            watch_filter=self._matters,
            debounce=500,
            stop_event=self._stopped,
            rust_timeout=_TICK_MS,
            yield_on_timeout=True,
            recursive=False,
            force_polling=False,
            ignore_permission_denied=True,
        )
        with closing(notices):
            for changes in notices:
                # The first look finds what changed before the watch began.
                if changes or is_new or time.monotonic() > self._next_look:
                    self._look()
                    self._ready.set()
                    # A watch does not pass to a new folder of the same name.
                    if self._folders != folders or any(path in folders for _, path in changes):
                        return
                is_new = False

    def _matters(self, change: Change, path: str) -> bool:
        folder, name = os.path.split(path)
        if path in self._way or name in IGNORE_FILES:
            return True
        is_read = not why_not_read(name) or name in self._included
        may_be_read = change != Change.modified or is_read or os.path.isdir(path)
        return folder in self._inside and may_be_read and not name.startswith(HIDDEN)

    def _look(self) -> None:
        started = time.thread_time()
        try:
            now = snapshot(self._sources, self._options, self._embedding)
            problem = "Recent edits may not show: the index cannot be written." * bool(now.failure)
        except Exception as error:  # We cannot tell what has gone, so nothing is served.
            now = Snapshot(Index(None), Listing(), failure=first_line(error))
            problem = "The documents cannot be read at present."
        if missing := ", ".join(Path(source).name or source for source in now.listing.missing):
            problem = f"Missing, and so not searched: {missing}. {problem}".strip()
        unread = {
            name: state.fault for name, state in now.index.files.items() if not state.passages
        }
        skipped = {
            name: why or "it has no text"
            for name, why in sorted((now.listing.skipped | unread).items())
            # Nothing can be known of its fields, so it may lie outside what is served.
            if self._scope.has_file(name) and not self._scope.where
        }
        self.view = View(now.index.part(self._scope), problem, now.listing, skipped)
        if self._reported != (report := f"{problem} {now.failure}".strip()) and report:
            logger.warning("%s", report)
        self._reported = report

        named = [os.path.expanduser(source) for source in self._sources]
        with suppress(OSError):  # The working directory may have gone too.
            paths = [Path(spell(n)) for n in named for spell in (os.path.abspath, os.path.realpath)]
            self._way = {str(place) for path in paths for place in (path, *path.parents)}
        self._inside = {*now.listing.folders, *filter(is_index, self._way)}
        self._included = {os.path.basename(n) for s in now.index.files.values() for n in s.needs}
        self._folders = self._inside | set(filter(os.path.isdir, self._way))
        if not (now.update and now.update.is_changed and now.index.size):
            self._pause = max(_LEAST_SECONDS, (time.thread_time() - started) / _SHARE_OF_CORE)
        self._next_look = time.monotonic() + self._pause
