"""The zip file of XML parts that Word, Excel and PowerPoint all write."""

import posixpath
from functools import partial
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from lxml import etree

from mhqa_plugin.corpus.documents.source import MAX_UNPACKED_BYTES, Unreadable, check_elements

# For parts that are held as a tree. A sheet and its strings are streamed.
MAX_XML_BYTES = 50 * 10**6
MAX_PARTS = 50_000
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


class Package(ZipFile):
    def __init__(self, data: bytes, max_xml_bytes: int = MAX_XML_BYTES) -> None:
        self.fp = None  # ZipFile closes this even if it was never opened.
        if data.startswith(_COMPOUND_FILE):
            raise Unreadable("it is locked with a password, or is in the format of Office 2003")
        super().__init__(BytesIO(data))
        # zipfile unpacks no more than the size that a member declares.
        sizes = [(member.filename, member.file_size) for member in self.infolist()]
        if len(sizes) > MAX_PARTS:
            raise Unreadable(f"it has more than {MAX_PARTS:,} parts")
        if sum(size for _, size in sizes) > MAX_UNPACKED_BYTES:
            raise Unreadable(f"it unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB")
        if sum(size for name, size in sizes if name.endswith((".xml", ".rels"))) > max_xml_bytes:
            raise Unreadable(f"its text unpacks to more than {max_xml_bytes // 10**6} MB")

    def xml(self, name: str | None) -> Any:
        """A part that is missing is an empty element."""
        if name is None or name not in self.NameToInfo:
            return etree.Element("missing")
        if self.getinfo(name).file_size > MAX_XML_BYTES:
            raise Unreadable(f"its text unpacks to more than {MAX_XML_BYTES // 10**6} MB")
        check_elements(self.elements(name))
        return parsed_xml(self.read(name))

    def elements(self, name: str) -> int:
        """About how many a part has, without parsing it."""
        with self.open(name) as stream:
            chunks = iter(partial(stream.read, 2**20), b"")
            return sum(chunk.count(b"<") - chunk.count(b"</") for chunk in chunks)

    def targets(self, name: str) -> dict[str, str]:
        """The parts that a part refers to, by each relationship's id and its type's last word."""
        folder, own = posixpath.split(name)
        found = {}
        for link in self.xml(posixpath.join(folder, "_rels", f"{own}.rels")).iter(
            "{*}Relationship"
        ):
            path = posixpath.normpath(posixpath.join("/", folder, link.get("Target", "")))
            found[link.get("Id")] = found[link.get("Type", "").rpartition("/")[2]] = path.lstrip(
                "/"
            )
        return found


def parsed_xml(data: bytes) -> Any:
    return etree.fromstring(data, etree.XMLParser(resolve_entities=False))


def attribute(element: Any, name: str) -> str | None:
    """In whichever namespace, since the strict and the transitional formats have different ones."""
    items = () if element is None else element.items()
    return next((value for key, value in items if key.rpartition("}")[2] == name), None)


def is_on(switch: Any) -> bool:
    """For an element such as `<b/>`, which may also be there to say `val="0"`."""
    return switch is not None and attribute(switch, "val") not in ("0", "false", "off")
