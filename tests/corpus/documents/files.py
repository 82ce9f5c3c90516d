"""Writes small PDF and Word files."""

import io
import zipfile

from pypdfium2 import PdfDocument


def pdf(*pages):
    """Each page is a list of lines, or of (line, font size)."""
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for lines in pages:
        sized = [(line, 10) if isinstance(line, str) else line for line in lines]
        shown = " ".join(f"/F {size} Tf 0 -{size + 3} Td ({text}) Tj" for text, size in sized)
        stream = f"BT 50 750 Td {shown} ET"
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents {len(objects)} 0 R"
            "/Resources<</Font<</F 3 0 R>>>>>>"
        )
    kids = " ".join(f"{5 + 2 * number} 0 R" for number in range(len(pages)))
    objects[1] = f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    # PDFium rebuilds the table of offsets.
    saved = io.BytesIO()
    PdfDocument(f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()).save(saved)
    return saved.getvalue()


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(inner, style=""):
    properties = f'<w:pPr><w:pStyle w:val="{style}"/></w:pPr>' if style else ""
    return f"<w:p>{properties}{inner}</w:p>"


def docx(body):
    saved, space = io.BytesIO(), "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as members:
        xml = f'<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>'
        members.writestr("word/document.xml", xml)
    return saved.getvalue()
