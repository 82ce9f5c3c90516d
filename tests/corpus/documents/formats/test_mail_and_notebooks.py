import json
from email.message import EmailMessage

import pytest

from tests.corpus.documents.files import place_of, text_of


def message():
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "Zoë <zoe@example.org>", "Café hours"
    return mail


@pytest.mark.parametrize("encoding", ["8bit", "quoted-printable", "base64"])
@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-1"])
def test_mail_in_any_encoding(read, charset, encoding):
    (mail := message()).set_content("It opens at 8.\n\nAsk René.", charset=charset, cte=encoding)
    passages = read("a.eml", data := mail.as_bytes())
    assert (
        text_of(passages)
        == "Café hours\n\nFrom: Zoë <zoe@example.org>\n\nIt opens at 8.\n\nAsk René."
    )
    if encoding == "8bit":
        assert place_of(passages, "Ask") == data.count(b"\n")
    else:
        assert not passages[0].places


def test_of_alternatives_one_is_read_and_attachments_are_named(read):
    (mail := message()).set_content("Plain.")
    mail.add_alternative("<p>Rich.</p><p style='display:none'>No.</p>", subtype="html")
    mail.add_attachment(b"No.", "application", "pdf", filename="menu.pdf")
    warnings = []
    assert text_of(read("a.eml", mail.as_bytes(), warnings.append)).endswith(
        ">\n\nRich.\n\nAttachments: menu.pdf"
    )
    assert warnings == ["its attachments were not read (menu.pdf)"]


def test_a_notebook_gives_its_text_code_and_outputs_by_cell(read):
    table = "<table><thead><tr><th>Hut<th>Beds<tbody><tr><td>Loft<td>4</table>"
    outputs = [
        {"output_type": "stream", "text": ["10%\r\x1b[32mdone\x1b[0m\n"]},
        {"output_type": "display_data", "data": {"image/png": "AAAA", "text/plain": "<Figure>"}},
        {"output_type": "execute_result", "data": {"text/html": table, "text/plain": "No"}},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Huts\n", "Count **them**."]},
        {"cell_type": "code", "source": "No", "metadata": {"tags": ["remove-cell"]}},
        {"cell_type": "code", "source": ["if a:\n", "    count()"], "outputs": outputs},
    ]
    passages = read("a.ipynb", json.dumps({"cells": cells}))
    assert (
        text_of(passages)
        == "Huts\n\nCount them.\n\nif a:\n    count()\n\ndone\n\nHut: Loft; Beds: 4"
    )
    assert passages[-1].citation("a")["record"] == place_of(passages, "count()") == 3


def test_text_on_both_sides_of_an_attachment_is_read(read):
    (rich := EmailMessage()).set_content("<p>Before.</p>", subtype="html")
    rich.add_attachment(b"%PDF", maintype="application", subtype="pdf", filename="map.pdf")
    rich.add_attachment("<p>After.</p>", subtype="html", disposition="inline")
    (mail := message()).set_content("No.")
    mail.make_alternative()
    mail.attach(rich)
    assert text_of(read("a.eml", mail.as_bytes())).endswith(
        "org>\n\nBefore.\n\nAfter.\n\nAttachments: map.pdf"
    )


def test_a_forwarded_message_keeps_its_own_sender(read):
    (inner := EmailMessage()).set_content("It is shut.")
    inner["From"] = "ada@example.org"
    (mail := message()).set_content("See below.")
    mail.add_attachment(inner)
    assert text_of(read("a.eml", mail.as_bytes())).endswith("From: ada@example.org\n\nIt is shut.")


@pytest.mark.parametrize(
    ("named", "used", "text"), [("iso-8859-1", "cp1252", "It is €5."), ("gb2312", "gbk", "碼頭")]
)
def test_an_encoding_is_taken_as_mail_programs_take_it(read, named, used, text):
    data = f"Content-Type: text/plain; charset={named}\n\n{text}".encode(used)
    assert text_of(read("a.eml", data)) == text
