"""What a server says of the documents that it holds. Ignored files are counted, and never named."""

import posixpath
import re
from datetime import UTC, datetime
from functools import cached_property

from mhqa_plugin.corpus.documents.source import NOT_INCLUDED
from mhqa_plugin.serving import schemas
from mhqa_plugin.serving.watching import View

_MOST_FOLDERS = 200


class Holdings:
    def __init__(self, view: View) -> None:
        self.view, self.skipped = view, view.skipped
        self.documents = [name for name, state in view.index.files.items() if state.passages]

    def page(self, offset: int, limit: int) -> schemas.Documents:
        """Both lists from `offset` on."""
        part, files = slice(offset, offset + limit), self.view.index.files
        documents = [
            schemas.Document(
                source=name,
                passages=files[name].passages,
                read_at=_moment(files[name].read_at),
                warning=_without_targets(files[name].fault) or None,
            )
            for name in self.documents[part]
        ]
        return schemas.Documents(
            documents=documents,
            skipped=[
                schemas.Skipped(source=n, reason=_without_targets(r))
                for n, r in [*self.skipped.items()][part]
            ],
            ignored=len(self.view.listing.ignored),
            num_documents=len(self.documents),
            num_skipped=len(self.skipped),
            next=part.stop if part.stop < max(len(self.documents), len(self.skipped)) else None,
        )

    @cached_property
    def folders(self) -> list[str]:
        """Those that hold some documents but not all, the outermost first if there are too many."""
        counts: dict[str, int] = {}
        for name in self.documents:
            while (name := posixpath.dirname(name)).strip("/"):
                counts[name] = counts.get(name, 0) + 1
        partial = [name for name, count in counts.items() if count < len(self.documents)]
        return sorted(sorted(partial, key=lambda name: name.count("/"))[:_MOST_FOLDERS])


def _without_targets(fault: str) -> str:
    """What a document fails to include may be an ignored file."""
    return re.sub(
        rf"(^|; )(?:(?!; ).)* {NOT_INCLUDED}", rf"\1a file that it names {NOT_INCLUDED}", fault
    )


def _moment(seconds: int) -> str | None:
    return datetime.fromtimestamp(seconds, UTC).isoformat() if seconds else None


def pattern_for(folder: str) -> str:
    """For `within`, whatever marks the name has."""
    return "/" + re.sub(r"[\\*?\[\]!#]", r"\\\g<0>", folder.strip("/")) + "/"
