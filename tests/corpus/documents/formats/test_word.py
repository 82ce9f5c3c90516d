import pytest

from tests.corpus.documents import files
from tests.corpus.documents.files import docx, item, paragraph, run, text_of, texts, word_table


def test_word_accepts_tracked_changes(read):
    changed = f"{files.run('It takes ')}<w:del><w:r><w:delText>six</w:delText></w:r></w:del>"
    changed += f"<w:ins>{files.run('nine')}</w:ins>{files.run(' weeks.')}"
    body = files.paragraph(files.run("Refit"), "Heading1") + files.paragraph(changed)
    (passage,) = read("a.docx", files.docx(body))
    assert (passage.title, passage.text) == ("Refit", "Refit\n\nIt takes nine weeks.")


QUIET = '<w:style w:type="{}" w:styleId="{}">{}</w:style>'.format
STYLES = QUIET("character", "Quiet", "<w:rPr><w:vanish/></w:rPr>")
STYLES += QUIET("paragraph", "Aside", '<w:basedOn w:val="Quiet"/>')


@pytest.mark.parametrize(
    ("inner", "text"),
    [
        (run("50 ", "<w:vanish/>"), ""),
        (run("50 ", '<w:rStyle w:val="Quiet"/>'), ""),
        (run("50 ", '<w:rStyle w:val="Quiet"/><w:vanish w:val="0"/>'), "50 "),
        (run("50", "<w:dstrike/>") + run("60", "<w:strike/>"), ""),
        (
            run("10")
            + run("1", '<w:vertAlign w:val="superscript"/>')
            + run("2", '<w:vertAlign w:val="superscript"/>')
            + run(" or "),
            "10^12 or ",
        ),
        (f'<w:fldSimple w:instr="DOCPROPERTY Sum">{run("net ")}</w:fldSimple>', "net "),
        (
            "<m:oMath><m:f><m:num><m:r><m:t>a+b</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f></m:oMath>"
            + run(" or "),
            "(a+b)/2 or ",
        ),
        ('<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>', "☒"),
        (
            '<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox><w:default '
            'w:val="0"/><w:checked/>'
            "</w:checkBox></w:ffData></w:fldChar></w:r><w:r><w:instrText>FORMCHECKBOX</w:instrText></w:r>"
            '<w:r><w:fldChar w:fldCharType="end"/></w:r>',
            "☒",
        ),
    ],
)
def test_runs_are_read_as_word_shows_them(read, inner, text):
    body = paragraph(run("It is ") + inner + run("70."))
    assert text_of(read("a.docx", docx(body, STYLES))) == f"It is {text}70."


def test_clauses_keep_their_numbers_past_a_note_and_a_hidden_one(read):
    hidden = item("Gone.").replace("<w:pPr>", '<w:pPr><w:pStyle w:val="Aside"/>')
    body = item("Hire") + item("Fees") + item("A day.", level=1) + item("A week.", level=1)
    body += paragraph("Mind the tide.") + hidden + item("Notice")
    assert text_of(read("a.docx", docx(body, STYLES))) == (
        "1. Hire\n2. Fees\n   2.1 A day.\n   2.2 A week.\n\nMind the tide.\n\n3. Notice"
    )


def test_headers_and_footers_come_once_without_page_numbers(read):
    number = f'<w:fldSimple w:instr="PAGE">{run("7")}</w:fldSimple>'
    references = (
        '<w:headerReference w:type="default" r:id="header"/><w:footerReference r:id="footer"/>'
    )
    body = (
        paragraph("Oars", "Heading1")
        + paragraph("Oil them.")
        + f"<w:sectPr>{references}</w:sectPr>"
    )
    content = docx(
        body, header=paragraph("Form K-12"), footer=paragraph(run("Yard | Page ") + number)
    )
    _, margins = read("a.docx", content)
    assert (margins.title, margins.headings, margins.text) == ("Oars", [], "Form K-12\n\nYard")


def test_a_footnote_comes_at_the_end_of_its_section(read):
    body = paragraph(run("It is 40") + '<w:r><w:footnoteReference w:id="5"/></w:r>')
    note = f'<w:footnote w:id="5">{paragraph("In May.")}</w:footnote>'
    found = read("a.docx", docx(body + paragraph("Next", "Heading1"), footnotes=note))
    assert texts(found) == ["It is 40 [1]\n\n[1] In May.", "Next"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["Quay,2030,2031", "East,12,15"], ["Quay: East; 2030: 12; 2031: 15"]),
        (["Boat,Tern", "Berth,East", "Crew,Ada"], ["Boat: Tern\n\nBerth: East\n\nCrew: Ada"]),
        (["Boat,Owner", "Tern,Ada"], ["Boat: Owner", "Boat: Tern; Owner: Ada"]),
    ],
)
def test_a_header_need_not_be_bold(read, rows, expected):
    assert texts(read("a.docx", docx(word_table(row.split(",") for row in rows)))) == expected


def test_a_row_that_repeats_on_each_page_is_a_header(read):
    table = word_table([["Boat", "Skipper"], ["Tern", "Ada"]])
    table = table.replace("<w:tr>", "<w:tr><w:trPr><w:tblHeader/></w:trPr>", 1)
    assert texts(read("a.docx", docx(table))) == ["Boat: Tern; Skipper: Ada"]


@pytest.mark.parametrize(
    ("inner", "text"),
    [
        (run("10") + "<w:r><w:noBreakHyphen/></w:r>" + run("20"), "10-20"),
        ('<w:r><w:sym w:font="Symbol" w:char="F0B3"/></w:r>' + run("5"), "≥5"),
        (run("5 ") + run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g"), "5 μg"),
        (run("101") + run("2", '<w:vertAlign w:val="subscript"/>'), "101_2"),
    ],
)
def test_signs_that_word_does_not_keep_as_text(read, inner, text):
    assert text_of(read("a.docx", docx(paragraph(inner)))) == text


def test_a_form_has_no_header_and_a_deleted_row_is_gone(read):
    rows = [["No"] * 4, ["Boat:", "Tern", "Pier:", "East"], ["Keel:", "Lead", "Mast:", "Pine"]]
    table = word_table(rows).replace("<w:tr>", "<w:tr><w:trPr><w:del/></w:trPr>", 1)
    assert (
        text_of(read("a.docx", docx(table))) == "Boat: Tern; Pier: East\n\nKeel: Lead; Mast: Pine"
    )
