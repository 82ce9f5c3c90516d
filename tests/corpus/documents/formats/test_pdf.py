import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from mhqa_plugin.corpus.documents.formats import pdf
from tests.corpus.documents import files
from tests.corpus.documents.files import (
    column,
    drawn,
    passages_of,
    pdf_table,
    place_of,
    put,
    text_of,
    texts,
)


def test_a_pdf_keeps_lines_that_only_look_alike(read):
    pages = [[f"Invoice {1000 + n}", f"Total due: {n * 70} EUR", str(n * 7)] for n in (1, 2, 3)]
    found = " ".join(texts(read("a.pdf", files.pdf(*pages))))
    assert found.split() == " ".join(map(" ".join, pages)).split()


def test_a_pdf_loses_its_margins_and_broken_words(read):
    pages = [
        [("Mooring", 16), "Each boat is tied with two lines, and the harbour master is respon-"],
        ["the lines are renewed in May."],
        [("Fees", 16), "A berth costs ninety crowns."],
    ]
    pages[0] += ["sible for them. They are checked after every storm, and in any case"]
    content = files.pdf(*([f"Yard rules, page {n}", *p, str(n)] for n, p in enumerate(pages, 1)))
    mooring, fees, margin = read("rules.pdf", content)
    assert "master is responsible for them." in mooring.text
    assert mooring.text.endswith("in any case the lines are renewed in May.")
    assert mooring.places[-1] == (mooring.text.index("the lines are"), 2)
    assert fees.text == "Fees\n\nA berth costs ninety crowns."
    assert margin.text == "Yard rules"
    cited = fees.citation("rules.pdf")
    assert (cited["heading"], cited["page"], cited["line"]) == ("Fees", 3, None)


def test_pdfium_is_never_entered_by_two_threads(tmp_path, monkeypatch):
    (path := tmp_path / "a.pdf").write_bytes(files.pdf(["A note on rope."]))
    inside, lines, counts = [], pdf.read_page, []

    def slowly(*args):
        inside.append(1)
        time.sleep(0.02)
        counts.append(len(inside))
        inside.pop()
        return lines(*args)

    monkeypatch.setattr(pdf, "read_page", slowly)
    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(lambda _: list(passages_of(path)), range(4)))
    assert counts == [1] * 4


LEFT = [
    "The dredger came in March and",
    "was moored by the coal quay until",
    "the channel had been surveyed.",
]
RIGHT = ["The pilot boat was sold in the", "same spring to a man who had", "sailed her as a boy."]
BOTH = f"{' '.join(LEFT)}\n\n{' '.join(RIGHT)}"


@pytest.mark.parametrize("is_across", [False, True])
def test_columns_are_read_one_after_the_other(read, is_across):
    lines = [
        (x, 700 - 13 * n, t) for x, own in ((50, LEFT), (300, RIGHT)) for n, t in enumerate(own)
    ]
    lines.sort(key=lambda line: -line[1] * is_across)
    assert text_of(read("a.pdf", drawn("".join(put(*line) for line in lines)))) == BOTH


def test_a_narrow_column_goes_on_before_a_capital(read):
    lines = [
        "Each hull is surveyed by",
        "Westmark Marine Mutual",
        "Assurance Society once",
        "in every five years.",
    ]
    assert text_of(read("a.pdf", files.pdf(lines))) == " ".join(lines)


def test_a_stretched_line_is_no_table(read):
    stream = "".join(
        f"BT /F 10 Tf {gap} Tw 50 {700 - 13 * n} Td ({text}) Tj ET "
        for n, (gap, text) in enumerate(
            [(14, "The pump ran all"), (13, "day and then it"), (0, "was shut down for the night.")]
        )
    )
    assert (
        text_of(read("a.pdf", drawn(stream)))
        == "The pump ran all day and then it was shut down for the night."
    )


def test_a_rotated_page_reads_as_an_upright_one(read):
    stream = column([("Dredging", 15), *LEFT], y=500)
    turned = drawn(f"0 1 -1 0 600 0 cm {stream}", page="/Rotate 90")
    assert read("a.pdf", turned) == read("a.pdf", drawn(stream))


@pytest.mark.parametrize(
    ("stream", "text"),
    [
        (
            "(It holds 10) Tj /F 7 Tf 4 Ts (12) Tj /F 10 Tf 0 Ts ( cells.) Tj",
            "It holds 10^12 cells.",
        ),
        ("(It is 40 m) Tj /F 7 Tf 4 Ts (2) Tj", "It is 40 m^2"),
        (
            "(It was paid) Tj /F 7 Tf 4 Ts (3) Tj /F 10 Tf 0 Ts (, late.) Tj",
            "It was paid [3], late.",
        ),
        ("[(Ask Zo) -100 (\xa8) 440 (e and Ren) -100 (\xb4) 440 (e.)] TJ", "Ask Zoë and René."),
        ("(It costs ) Tj 1 g (900 ) Tj 0 g (350.) Tj", "It costs 350."),
        ("(It costs ) Tj 3 Tr (900 ) Tj 0 Tr (350.) Tj", "It costs 350."),
        ("(It costs 5070.) Tj ET 85 703 m 96 703 l S BT", "It costs 70."),
        ("(It costs 5070.) Tj ET 85 698 m 107 698 l S BT", "It costs 5070."),
        ("(It costs 5070 now.) Tj ET 83 696 26 14 re f BT", "It costs now."),
        ("ET 40 690 200 30 re f BT 50 700 Td 1 g (White on black.) Tj", "White on black."),
        ("(On the page.) Tj 0 300 Td (Off it.) Tj", "On the page."),
    ],
)
def test_what_is_drawn_is_read_as_it_looks(read, stream, text):
    assert text_of(read("a.pdf", drawn(f"BT /F 10 Tf 50 700 Td {stream} ET"))) == text


def test_a_filled_form_gives_each_value_after_its_label(read):
    widget = "<</Type/Annot/Subtype/Widget/T({})/FT/{}/Rect[{}]{}>>".format
    fields = [
        widget("a", "Tx", "150 696 300 712", "/V(Grey Tern)"),
        widget("b", "Tx", "150 676 300 692", "/V(Unseen)/F 2"),
        widget("c", "Btn", "50 598 60 608", "/V/Yes/AS/Yes/AP<</N<</Yes 3 0 R>>>>"),
        widget("d", "Btn", "50 548 60 558", "/V/Off/AS/Off/AP<</N<</Yes 3 0 R>>>>"),
    ]
    labels = put(50, 700, "Boat:") + put(64, 600, "Insured") + put(64, 550, "For hire")
    form = drawn(labels, page=f"/Annots[{''.join(fields)}]", catalog="/AcroForm<</Fields[]>>")
    assert text_of(read("a.pdf", form)) == "Boat: Grey Tern\n\n☒ Insured\n☐ For hire"


@pytest.mark.parametrize("is_ruled", [True, False])
def test_a_table_keeps_its_blanks_its_caption_and_its_header_over_a_page(read, is_ruled):
    header, rows = ["Berth", "Day", "Week"], [["North", "14", "70"], ["South", "", "55"]]
    first = put(50, 330, "Table 2: Fees") + pdf_table([header, *rows], 320, is_ruled)
    passages = read(
        "a.pdf", drawn(first, pdf_table([["East", "9", ""], ["West", "8", "40"]], 700, is_ruled))
    )
    assert texts(passages) == [
        "Table 2: Fees\n\nBerth: North; Day: 14; Week: 70",
        "Berth: South; Week: 55",
        "Berth: East; Day: 9",
        "Berth: West; Day: 8; Week: 40",
    ]
    assert {tuple(passage.headings) for passage in passages} == {("Table 2: Fees",)}
    assert place_of(passages, "West") == 2


def test_a_ruled_table_has_merged_cells_and_two_header_rows(read):
    rules = "50 700 m 350 700 l 150 680 m 350 680 l 50 660 m 350 660 l 50 640 m 350 640 l "
    rules += "50 700 m 50 640 l 150 700 m 150 640 l 250 680 m 250 640 l 350 700 m 350 640 l S "
    cells = [(55, 676, "Hut"), (230, 686, "Summer"), (155, 666, "Adult"), (255, 666, "Child")]
    cells += [(55, 646, "Loft"), (155, 646, "80"), (255, 646, "45")]
    found = read("a.pdf", drawn(rules + "".join(put(*cell) for cell in cells)))
    assert texts(found) == ["Hut: Loft; Summer Adult: 80; Summer Child: 45"]


def test_lists_and_code_keep_their_lines(read):
    stream = column(["To launch, do this:", "1. Check the bung", "2. Run this command"])
    stream += put(60, 690, "launch --slip 2", font="C") + put(72, 677, "--slowly", font="C")
    assert text_of(read("a.pdf", drawn(stream))) == (
        "To launch, do this:\n\n1. Check the bung\n2. Run this command\n\nlaunch --slip 2\n  "
        "--slowly"
    )
