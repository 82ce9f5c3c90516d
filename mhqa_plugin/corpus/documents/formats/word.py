"""Word's .docx, with tracked changes accepted."""

import zipfile
from io import BytesIO

import mammoth

from mhqa_plugin.corpus.documents.markup import blocks_of, parsed
from mhqa_plugin.corpus.documents.passage import (
    MAX_UNPACKED_BYTES,
    MAX_WORD_XML_BYTES,
    Document,
    Unreadable,
)

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


def read_word(data: bytes) -> Document:
    if data.startswith(_COMPOUND_FILE):
        raise Unreadable("it is locked with a password, or is an old .doc under another name")
    with zipfile.ZipFile(BytesIO(data)) as archive:
        # zipfile unpacks no more than the size that a member declares.
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise Unreadable(f"it unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB")
        parts = (member for member in archive.infolist() if member.filename.endswith(".xml"))
        if sum(member.file_size for member in parts) > MAX_WORD_XML_BYTES:
            raise Unreadable(f"its text unpacks to more than {MAX_WORD_XML_BYTES // 10**6} MB")
    result = mammoth.convert_to_html(
        BytesIO(data), style_map="p.Title => h1:fresh", convert_image=lambda image: []
    )
    return Document(blocks_of(parsed(result.value)))
