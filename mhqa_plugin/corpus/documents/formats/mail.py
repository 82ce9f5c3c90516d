"""A saved message: who wrote to whom and when, and its body. Attachments are only named."""

import re
from collections.abc import Iterator
from email import message_from_bytes, policy
from email.message import MIMEPart
from typing import cast

from mhqa_plugin.corpus.documents.blocks import Block, Document, at
from mhqa_plugin.corpus.documents.formats.text import unwrapped
from mhqa_plugin.corpus.documents.markup import blocks_of, drop_unseen, parsed
from mhqa_plugin.corpus.documents.source import MAX_MARKUP_BYTES, Source, Unreadable, decoded

_HEADERS = ("From", "To", "Cc", "Date")
_LONGEST_HEAD = 200_000
_QUOTED = re.compile(r"^(?:> ?)+", re.MULTILINE)


def _body(part: MIMEPart, data: bytes) -> Iterator[Block]:
    content = part.get_payload(decode=True)
    assert isinstance(content, bytes)
    if len(content) > MAX_MARKUP_BYTES:
        raise Unreadable(f"its text is larger than {MAX_MARKUP_BYTES // 10**6} MB")
    text = decoded(content, part.get_content_charset())
    # Its lines are the file's only if it is not encoded.
    start = data.replace(b"\r\n", b"\n").rfind(content.replace(b"\r\n", b"\n"))
    first = data.replace(b"\r\n", b"\n").count(b"\n", 0, start) + 1 if start >= 0 else None
    if part.get_content_subtype() != "html":
        places = [first and first + number for number in range(text.count("\n") + 1)]
        yield from unwrapped(_QUOTED.sub("", text), places)
        return
    drop_unseen(root := parsed(text))
    for block in blocks_of(root):
        own = tuple((offset, first + line - 1) for offset, line in block.places) if first else ()
        yield block._replace(places=own)


def _shown(part: MIMEPart, attached: list[str]) -> Iterator[MIMEPart | Block]:
    """What a mail program shows: of alternatives one, and forwarded messages with their headers."""
    kind = part.get_content_type()
    if part.is_multipart():
        inner = cast(list[MIMEPart], part.get_payload())
        if kind == "multipart/alternative":
            # The richest comes last.
            inner = [own for own in inner if own.get_body(("html", "plain")) is not None][-1:]
        for own in inner:
            if kind == "message/rfc822":
                names = (name for name in ("Subject", *_HEADERS) if own[name])
                yield from (Block(f"{name}: {_plain(own[name])}") for name in names)
            # A related part is a picture within the text.
            yield from _shown(own, [] if kind == "multipart/related" else attached)
    elif kind in ("text/plain", "text/html") and not part.is_attachment():
        yield part
    elif name := part.get_filename():
        attached.append(name)


def _plain(value: object) -> str:
    """A header may have bytes that are in no declared encoding."""
    return " ".join(decoded(str(value or "").encode(errors="surrogateescape")).split())


def read(source: Source) -> Document:
    data = source.data.removeprefix(b"\xef\xbb\xbf")
    head = re.split(rb"\n\r?\n", data, maxsplit=1)[0]
    if len(head) > _LONGEST_HEAD:
        raise Unreadable(f"its headers are larger than {_LONGEST_HEAD // 1000} kB")
    message = message_from_bytes(data, policy=policy.default)
    top = [line.partition(b":")[0].title() for line in head.split(b"\n")]

    def line_of(name: str) -> int | None:
        return top.index(name.encode()) + 1 if name.encode() in top else None

    subject = _plain(message["Subject"])
    blocks = [at(subject, line_of("Subject"))._replace(level=1)] * bool(subject)
    fields = {name.lower(): value for name in _HEADERS if (value := _plain(message[name]))}
    blocks += (at(f"{key.title()}: {value}", line_of(key.title())) for key, value in fields.items())
    attached: list[str] = []
    for part in _shown(message, attached):
        blocks += [part] if isinstance(part, Block) else _body(part, data)
    if names := ", ".join(map(_plain, attached)):
        blocks.append(at(f"Attachments: {names}", line_of("Content-Type")))
        source.warnings.append(f"its attachments were not read ({names[:200]})")
    # A block without a line would be cited at that of the one before.
    if not all(block.places for block in blocks):
        blocks = [block._replace(places=()) for block in blocks]
    return Document(blocks, subject, fields={key: value[:300] for key, value in fields.items()})
