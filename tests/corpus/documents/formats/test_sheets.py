import datetime

import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from tests.corpus.documents.files import place_of, saved, texts, workbook

ROWS = [["Boat", "Owner", "Fee"], ["Tern", "Zoë", "12,50"], ["Auk", "Holm; Ada", "9"]]
EXPECTED = ["Boat: Tern; Owner: Zoë; Fee: 12,50", "Boat: Auk; Owner: Holm; Ada; Fee: 9"]


def as_text(rows, separator):
    quoted = ([f'"{cell}"' if separator in cell else cell for cell in row] for row in rows)
    return "\r\n".join(map(separator.join, quoted))


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        [[], ROWS[0], [], ROWS[1], ["", "", ""], [], ROWS[2]],
        [["Berths, 2031"], [], *ROWS],
        [["", "Berths", "", ""], *(["", *row] for row in ROWS)],
    ],
    ids=["clean", "empty rows", "title", "title and margin"],
)
def test_a_table_gives_the_same_passages_however_it_is_saved(read, rows):
    assert texts(read("a.xlsx", saved(workbook(rows)))) == EXPECTED
    for name in ("a.csv", "a.tsv"):
        for separator, encoding in zip(
            ",;\t|", ("utf-8-sig", "cp1252", "utf-16", "utf-8"), strict=True
        ):
            assert texts(read(name, as_text(rows, separator).encode(encoding))) == EXPECTED


def test_a_csv_row_is_cited_by_its_row_and_its_lines(read):
    passages = read("a.csv", 'sep=;\nBoat;Note\n\nTern;"Sold,\nthen sunk"\nAuk;="007"\n')
    assert [(p.row, p.text) for p in passages] == [
        (3, "Boat: Tern; Note: Sold, then sunk"),
        (4, "Boat: Auk; Note: 007"),
    ]
    assert [place_of(passages, word) for word in ("Sold", "sunk", "Auk")] == [4, 5, 6]


@pytest.mark.parametrize(
    "upper", [["Hut", "May", "", "June", ""], ["", "May", "May", "June", "June"]]
)
def test_two_header_rows_without_merged_cells(read, upper):
    rows = [upper, ["" if upper[0] else "Hut", *["Adult", "Child"] * 2], ["Loft", *"1234"]]
    assert texts(read("a.csv", as_text(rows, ","))) == [
        "Hut: Loft; May Adult: 1; May Child: 2; June Adult: 3; June Child: 4"
    ]


def test_a_sheet_is_read_as_excel_shows_it(read):
    book = workbook([["Fees"], ["Boat", "Due", "Share", "Cost", "Note"], *[["No"] * 5] * 3])
    sheet, warnings = book.active, []
    sheet.title, sheet.row_dimensions[3].hidden, sheet.column_dimensions["F"].hidden = (
        "Berths",
        True,
        True,
    )
    struck = CellRichText(TextBlock(InlineFont(strike=True), "No "), "Paid")
    for number, value in enumerate(
        ["Tern", datetime.date(2031, 3, 4), 0.125, 1234.5, struck, "No"], 1
    ):
        sheet.cell(4, number, value)
    for name, code in {"B4": "d mmm yyyy", "C4": "0.0%", "D4": '"$"#,##0.00', "B5": ";;;"}.items():
        sheet[name].number_format = code
    sheet["C5"].font, sheet["D5"], sheet["E5"] = Font(strike=True), "=1+1", True
    sheet.merge_cells("A4:A5")
    book.create_sheet("Old").append(["No"])
    book["Old"].sheet_state = "hidden"
    passages = read("a.xlsx", saved(book), warnings.append)
    assert [(p.sheet, p.row, p.headings, p.text) for p in passages] == [
        (
            "Berths",
            4,
            ["Berths", "Fees"],
            "Boat: Tern; Due: 4 Mar 2031; Share: 12.5%; Cost: $1,234.50; Note: Paid",
        ),
        ("Berths", 5, ["Berths", "Fees"], "Boat: Tern; Note: TRUE"),
    ]
    assert warnings == ["1 formulas have no value yet; open the file and save it"]


def test_a_second_table_on_a_sheet_has_its_own_header(read):
    rows = [
        ["Boat", "Fee"],
        ["Tern", 12],
        [],
        ["Auk", 9],
        [],
        ["Huts"],
        ["Hut", "Beds"],
        ["Loft", 4],
    ]
    passages = read("a.xlsx", saved(workbook(rows)))
    assert texts(passages) == ["Boat: Tern; Fee: 12", "Boat: Auk; Fee: 9", "Hut: Loft; Beds: 4"]
    assert passages[-1].headings == ["Huts"]


def test_a_far_cell_and_a_huge_merge_cost_nothing(read):
    book = workbook(ROWS)
    book.active["XFD1000000"] = "Far"
    book.active.merged_cells.add("C3:XFC900000")
    assert texts(read("a.xlsx", saved(book))) == [*EXPECTED, "Far"]


@pytest.mark.parametrize(
    ("rows", "last"),
    [
        ("Isle,0-17,18+|Skye,40,90|Mull,7,30", "Isle: Mull; 0-17: 7; 18+: 30"),
        ("Ada,ada@example.org,Hull|Bo,bo@example.org,Rig", "Bo; bo@example.org; Rig"),
        ("Boat,Flag,Flag|,red,blue|Auk,tan,grey", "Boat: Auk; Flag: tan; Flag: grey"),
        ("Boat,Fee|Tern,4|Auk,5||Skua,waived|Gull,6", "Boat: Gull; Fee: 6"),
        ("Boat,Pier,Fee|Tern,East,4|Auk,West,5||Skua,West,Free|Gull,East,6", "Boat: Gull"),
        ("Who,,Dues,|Boat,Pier,Fee,Tax|Tern,East,4,1", "Who Boat: Tern; Who Pier: East; Dues Fee"),
        (",Berths||Boat,Pier,Fee|Tern,East,4", "Boat: Tern; Pier: East; Fee: 4"),
        (f"Boat,Pier,{'Why? ' * 60}|Tern,East,Calm", "Boat: Tern; Pier: East; Why?"),
    ],
    ids=[
        "ranges",
        "none",
        "no tier",
        "word for a value",
        "known text",
        "tiers",
        "title",
        "question",
    ],
)
def test_the_header_is_told_from_the_data(read, rows, last):
    assert texts(read("a.csv", rows.replace("|", "\n")))[-1].startswith(last)


@pytest.mark.parametrize(
    ("rows", "bold", "expected"),
    [
        (
            "Boat,Pier,Fee|Tern,East,4|Auk,West,5||Total,Both,9|Paid,Both,2",
            "A1 B1 C1 A5 B5 C5",
            "Boat: Paid; Pier: Both; Fee: 2",
        ),
        (
            "Berths,,Draft|Boat,Pier,Fee|Tern,East,4",
            "A2 B2 C2",
            "Boat: Tern; Pier: East; Fee: 4",
        ),
        ("Boat,Tern,Pier,East|Owner,Ada,Keel,Lead", "A1 C1 A2 C2", "Owner: Ada; Keel: Lead"),
        ("Yard,,Bill|Quay,Number:,7", "A1 C1", "Quay; Number:; 7"),
    ],
    ids=["total", "line above", "form", "letterhead"],
)
def test_bold_type_tells_the_header_from_totals_and_forms(read, rows, bold, expected):
    book = workbook([[text or None for text in row.split(",")] for row in rows.split("|")])
    for name in bold.split():
        book.active[name].font = Font(bold=True)
    assert texts(read("a.xlsx", saved(book)))[-1] == expected


def test_a_merged_header_does_not_make_the_first_row_a_header(read):
    book = workbook([["Boat", "Owner"], ["Tern", "Ada", "Holm"], ["Auk", "Bo", "Lind"]])
    book.active.merge_cells("B1:C1")
    assert texts(read("a.xlsx", saved(book)))[0] == "Boat: Tern; Owner: Ada; Owner: Holm"
