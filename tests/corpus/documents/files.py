"""Writes small files of each binary format, and looks at what was read."""

import io
import re
import zipfile

import openpyxl
from pypdfium2 import PdfDocument

from mhqa_plugin.corpus.documents import Source, read_passages
from tests.helpers import ROOT

FOLDER = ROOT / "fixtures" / "documents"
_FONTS = {"F": "Helvetica", "B": "Helvetica-Bold", "C": "Courier"}
_SPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math" '
    'xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"'
)


def passages_of(path):
    return list(read_passages(Source(path, path.name)))


def texts(passages):
    return [passage.text for passage in passages]


def text_of(passages):
    return "\n\n".join(texts(passages))


def place_of(passages, words):
    """The line, page or slide at which these words would be cited."""
    passage = next(passage for passage in passages if words in passage.text)
    return [place for at, place in passage.places if at <= passage.text.index(words)][-1]


def assert_lines(source, passages):
    """Each word such as `w7` is read, and is cited on the line where it stands."""
    lines = enumerate(source.split("\n"), 1)
    expected = {word: n for n, line in lines for word in re.findall(r"(?<![a-z])w\d\d", line)}
    assert expected
    assert {word: place_of(passages, word) for word in expected} == expected


def numbered(source):
    """Puts a word of its own in the place of each `@`."""
    numbers = iter(range(10, 100))
    return re.sub("@", lambda _: f"w{next(numbers)}", source)


def drawn(*streams, page="", catalog=""):
    """A PDF with these content streams. `page` and `catalog` are further entries of those."""
    fonts = "".join(
        f"/{key}<</Type/Font/Subtype/Type1/BaseFont/{name}/Encoding/WinAnsiEncoding>>"
        for key, name in _FONTS.items()
    )
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(streams)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog}>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(streams)}>>",
    ]
    for stream in streams:
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents {len(objects)} 0 R"
            f"/Resources<</Font<<{fonts}>>>>{page}>>"
        )
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    # PDFium rebuilds the table of offsets.
    saved = io.BytesIO()
    PdfDocument(f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode("cp1252")).save(saved)
    return saved.getvalue()


def put(x, y, text, size=10, font="F"):
    return f"BT /{font} {size} Tf {x} {y} Td ({text}) Tj ET "


def column(lines, x=50, y=750):
    """Each is a line, or (line, font size)."""
    stream = ""
    for line in lines:
        text, size = (line, 10) if isinstance(line, str) else line
        stream += put(x, y := y - size - 3, text, size)
    return stream


def pdf(*pages):
    return drawn(*map(column, pages))


def pdf_table(rows, y=700, is_ruled=True, width=110):
    """The first row is bold."""
    stream, right, bottom = "", 50 + width * len(rows[0]), y - 20 * len(rows)
    for number, row in enumerate(rows):
        for place, text in enumerate(row):
            stream += put(
                55 + width * place, y - 14 - 20 * number, text, font="F" if number else "B"
            )
    if is_ruled:
        stream += "".join(f"50 {at} m {right} {at} l S " for at in range(bottom, y + 1, 20))
        stream += "".join(f"{at} {y} m {at} {bottom} l S " for at in range(50, right + 1, width))
    return stream


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(inner, style="", properties=""):
    properties = f'<w:pStyle w:val="{style}"/>' * bool(style) + properties
    return f"<w:p><w:pPr>{properties}</w:pPr>{inner if '<' in inner else run(inner)}</w:p>"


def item(text, numbering=1, level=0):
    own = f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{numbering}"/></w:numPr>'
    return paragraph(text, properties=own)


def word_table(rows):
    cells = ("".join(f"<w:tc>{paragraph(text)}</w:tc>" for text in row) for row in rows)
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"


def _level(number, kind, text):
    own = f'<w:start w:val="1"/><w:numFmt w:val="{kind}"/><w:lvlText w:val="{text}"/>'
    return f'<w:lvl w:ilvl="{number}">{own}</w:lvl>'


def docx(body, styles="", **parts):
    """`parts` are by their kind, which is also their relationship's id.

    List 1 counts 1., 2. and below that 2.1; list 2 has bullets.
    """
    styles += "".join(
        f'<w:style w:type="paragraph" w:styleId="Heading{n}"><w:name w:val="heading {n}"/>'
        f"</w:style>"
        for n in (1, 2)
    )
    lists = [_level(0, "decimal", "%1.") + _level(1, "decimal", "%1.%2"), _level(0, "bullet", "-")]
    numbering = "".join(
        f'<w:abstractNum w:abstractNumId="{n}">{levels}</w:abstractNum>'
        f'<w:num w:numId="{n}"><w:abstractNumId w:val="{n}"/></w:num>'
        for n, levels in enumerate(lists, 1)
    )
    parts |= {"styles": styles, "numbering": numbering}
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    links = "".join(f'<Relationship Id="{n}" Type="{kind}/{n}" Target="{n}.xml"/>' for n in parts)
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as members:
        for name, content in {"document": f"<w:body>{body}</w:body>", **parts}.items():
            tag = {"header": "hdr", "footer": "ftr"}.get(name, name)
            members.writestr(f"word/{name}.xml", f"<w:{tag} {_SPACES}>{content}</w:{tag}>")
        space = "http://schemas.openxmlformats.org/package/2006/relationships"
        members.writestr(
            "word/_rels/document.xml.rels",
            f'<Relationships xmlns="{space}">{links}</Relationships>',
        )
    return saved.getvalue()


def saved(document):
    """A workbook's or a presentation's bytes."""
    document.save(stream := io.BytesIO())
    return stream.getvalue()


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book
