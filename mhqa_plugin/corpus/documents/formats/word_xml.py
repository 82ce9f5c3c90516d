"""Edits a Word file so that its body holds what its reader sees, which anydoc alone does not give.

anydoc reads hidden text, leaves out headers and footers, and marks no power, title or table header.
"""

import re
from collections.abc import Iterator
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from lxml import etree

from mhqa_plugin.corpus.documents.formats.office import Package, attribute, is_on
from mhqa_plugin.corpus.documents.markup.inline import CHECKED, UNCHECKED, index_sign, power_sign

# The text of a paragraph that stands between the body and its headers and footers.
MARGINS = "\ue000margins"
_WINGDINGS = {"FE": CHECKED, "FD": CHECKED, "78": CHECKED, "FC": "✓", "FB": "✗"}
_WINGDINGS |= dict.fromkeys(("A8", "6F", "71"), UNCHECKED)
# The Symbol font draws Greek letters and signs in the places of other characters.
_SYMBOL = str.maketrans(
    "abcdefghiklmnopqrstuwxyzDFGLPQSWX\xa3\xb3\xb4\xb8\xb9\xbb\xa5\xac\xae\xd6\xb7\xd2\xd3\xd4",
    "αβχδεφγηικλμνοπθρστυωξψζΔΦΓΛΠΘΣΩΞ≤≥×÷≠≈∞←→√•®©™",
)
_MOST_ANCESTORS = 20


def _child(parent: Any, tag: str, text: str | None = None) -> Any:
    made = etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, tag))
    made.text = text
    if text:
        made.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    return made


class _Styles:
    def __init__(self, root: Any) -> None:
        self._styles = {attribute(style, "styleId"): style for style in root.iter("{*}style")}

    def _inherited(self, reference: Any, path: str) -> Any:
        for _ in range(_MOST_ANCESTORS):
            if (
                reference is None
                or (style := self._styles.get(attribute(reference, "val"))) is None
            ):
                break
            if (found := style.find(path)) is not None:
                return found
            reference = style.find("{*}basedOn")
        return None

    def of_run(self, run: Any, name: str) -> Any:
        """A property of the run itself, or of its style, or of its paragraph's."""
        path = f"{{*}}rPr/{{*}}{name}"
        found = run.find(path)
        if found is None:
            found = self._inherited(run.find("{*}rPr/{*}rStyle"), path)
        if found is None and (paragraph := next(run.iterancestors("{*}p"), None)) is not None:
            found = self._inherited(paragraph.find("{*}pPr/{*}pStyle"), path)
        return found

    def header_rows(self, table: Any) -> list[Any]:
        """Those that repeat on each page, or the first if its shade or its style sets it apart."""
        rows = table.findall("{*}tr")
        if repeated := [row for row in rows[:-1] if is_on(row.find("{*}trPr/{*}tblHeader"))]:
            return repeated
        shades = [
            {attribute(s, "fill") for s in row.iterfind("{*}tc/{*}tcPr/{*}shd")} for row in rows[:3]
        ]
        is_shaded = len(shades) > 1 and shades[0].difference(*shades[1:], ("auto", "FFFFFF"))
        style = self._inherited(table.find("{*}tblPr/{*}tblStyle"), "{*}tblStylePr")
        is_styled = attribute(style, "type") == "firstRow" and (
            attribute(table.find("{*}tblPr/{*}tblLook"), "firstRow") in ("1", "true")
        )
        return rows[:1] if is_shaded or is_styled else []

    def is_title(self, paragraph: Any) -> bool:
        reference = paragraph.find("{*}pPr/{*}pStyle")
        name = attribute(self._inherited(reference, "{*}name"), "val") or attribute(
            reference, "val"
        )
        return (name or "").lower() == "title"


def _show_form_field(field: Any) -> None:
    """The check boxes and drop-down lists of Word 2003 have no text of their own."""
    run = field.getparent().getparent()
    if (box := field.find("{*}checkBox")) is not None:
        state = next((s for tag in ("{*}checked", "{*}default") for s in box.iter(tag)), None)
        text = CHECKED if is_on(state) else UNCHECKED
    else:
        entries = [attribute(entry, "val") or "" for entry in field.iter("{*}listEntry")]
        chosen = int(attribute(field.find("{*}ddList/{*}result"), "val") or 0)
        text = "".join(entries[chosen : chosen + 1])
    if text:
        run.addprevious(shown := _child(run, "r"))
        _child(shown, "t", text)
        field.getparent().remove(field)


def _mark_position(run: Any, position: str) -> None:
    """So that a raised or lowered number does not run into the one before it."""
    text, before = run.find("{*}t"), run.getprevious()
    if text is None or not text.text:
        return
    run.set("position", position)
    if before is not None and before.get("position") != position:
        base = before.findtext("{*}t") or ""
        sign = power_sign(text.text) if position == "superscript" else index_sign(base)
        text.text = sign + text.text


def _in_symbol_font(text: str) -> str:
    """Word may move its characters to the private range from F000."""
    return re.sub("[\uf020-\uf0ff]", lambda sign: chr(ord(sign[0]) % 256), text).translate(_SYMBOL)


def _show_signs(root: Any) -> None:
    """Those that Word keeps as elements, or as other letters in a font of signs."""
    for fonts in root.iterfind(".//{*}r/{*}rPr/{*}rFonts"):
        if attribute(fonts, "ascii") == "Symbol":
            for text in fonts.getparent().itersiblings("{*}t"):
                text.text = _in_symbol_font(text.text or "")
    for element in list(root.iter("{*}sym", "{*}noBreakHyphen")):
        font, code = attribute(element, "font"), (attribute(element, "char") or "").upper()
        if element.tag.endswith("noBreakHyphen"):
            sign = "-"
        elif font == "Symbol" and re.fullmatch("(?:F0|00)?[2-7A-F][0-9A-F]", code):
            sign = _in_symbol_font(chr(int(code, 16)))
        else:
            sign = _WINGDINGS.get(code[-2:], "") if font == "Wingdings" else ""
        if sign:
            element.getparent().replace(element, _child(element.getparent(), "t", sign))


def _edit(root: Any, styles: _Styles) -> None:
    _show_signs(root)
    for deleted in root.findall(".//{*}tr/{*}trPr/{*}del"):
        row = deleted.getparent().getparent()
        row.getparent().remove(row)
    for run in list(root.iter("{*}r")):
        position = attribute(styles.of_run(run, "vertAlign"), "val")
        if is_on(styles.of_run(run, "vanish")):
            # A field's marks stay, since the rest of the field needs them.
            run[:] = run.findall("{*}fldChar") + run.findall("{*}instrText")
        elif position in ("superscript", "subscript"):
            _mark_position(run, position)
    for row in (row for table in root.iter("{*}tbl") for row in styles.header_rows(table)):
        for run in row.iter("{*}r"):
            if (properties := run.find("{*}rPr")) is None:
                run.insert(0, properties := _child(run, "rPr"))
            etree.strip_elements(properties, "{*}b")
            _child(properties, "b")
    for field in list(root.iter("{*}ffData")):
        _show_form_field(field)
    for paragraph in list(root.iter("{*}p")):
        mark = paragraph.find("{*}pPr")
        is_gone = mark is not None and (
            is_on(styles.of_run(mark, "vanish")) or mark.find("{*}rPr/{*}del") is not None
        )
        if is_gone and not any(text.text for text in paragraph.iter("{*}t")):
            # Or it would take a number in its list.
            paragraph[0][:] = paragraph[0].findall("{*}sectPr")
        elif styles.is_title(paragraph):
            level = _child(paragraph.find("{*}pPr"), "outlineLvl")
            level.set(etree.QName(etree.QName(level).namespace, "val"), "0")


def _without_page_numbers(margin: Any) -> None:
    for paragraph in margin.iter("{*}p"):
        is_number = False
        for element in list(paragraph.iter("{*}instrText", "{*}fldChar", "{*}fldSimple", "{*}t")):
            name = etree.QName(element).localname
            order = (element.text if name == "instrText" else attribute(element, "instr")) or ""
            counts = order.split()[:1] in (["PAGE"], ["NUMPAGES"], ["SECTIONPAGES"])
            if name == "fldSimple" and counts:
                element[:] = []
            elif name == "t" and is_number:
                element.text = ""
            is_number = attribute(element, "fldCharType") != "end" and (is_number or counts)


def _margins(package: Package, main: str, root: Any) -> Iterator[Any]:
    """The headers and footers that some page shows."""
    targets, names = package.targets(main), dict[str | None, None]()
    has_even = is_on(package.xml(targets.get("settings")).find("{*}evenAndOddHeaders"))
    for section in root.iter("{*}sectPr"):
        is_shown = {"first": is_on(section.find("{*}titlePg")), "even": has_even}
        for reference in section.iter("{*}headerReference", "{*}footerReference"):
            if is_shown.get(attribute(reference, "type") or "", True):
                names[targets.get(attribute(reference, "id") or "")] = None
    for margin in map(package.xml, names):
        _without_page_numbers(margin)
        # Their ids mean other things in the body.
        etree.strip_tags(margin, "{*}hyperlink")
        yield from list(margin)


def as_seen(package: Package) -> bytes:
    main = package.targets("").get("officeDocument", "word/document.xml")
    targets = package.targets(main)
    styles = _Styles(package.xml(targets.get("styles")))
    notes = (targets.get("footnotes"), targets.get("endnotes"))
    parts = {name: package.xml(name) for name in (main, *notes)}
    if (body := parts[main].find("{*}body")) is not None:
        margins = list(_margins(package, main, body))
        _child(_child(_child(body, "p"), "r"), "t", MARGINS)
        body.extend(margins)
    edited = BytesIO()
    with ZipFile(edited, "w") as copy:
        for name in dict.fromkeys(package.namelist()):
            if name in parts:
                _edit(parts[name], styles)
                copy.writestr(name, etree.tostring(parts[name]))
            else:  # Of a picture, only the description is read.
                copy.writestr(name, package.read(name) if name.endswith((".xml", ".rels")) else b"")
    return edited.getvalue()
