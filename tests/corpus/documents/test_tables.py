import pytest

from tests.corpus.documents.files import texts


def test_each_row_is_a_passage_with_its_columns_names(read):
    rows = "".join(f"|Boat {number}|{number} m|\n" for number in range(200))
    passages = read("fleet.md", f"|Name|Length|\n|-|-|\n{rows}")
    assert texts(passages) == [f"Name: Boat {number}; Length: {number} m" for number in range(200)]
    assert passages[-1].places[-1][1] == 202


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            "<th>Team<th>Who<tr><td rowspan=2>Ops<td>Ann<tr><td>Bob",
            "Team: Ops; Who: Ann|Team: Ops; Who: Bob",
        ),
        ("<th>A<th>B<th>C<tr><td colspan=2>x<td>y", "A: x; B: x; C: y"),
        ("<td>Name<td>Ann<td>123<tr><td>Team<td>Ops<td>", "Name; Ann; 123\n\nTeam: Ops"),
        ("<td>A<td>B<td>C<tr><td>x<td>y<td>", "A; B; C|A: x; B: y"),
        ("<th>Keel<td>Lead<tr><th>Mast<td>Spruce", "Keel: Lead\n\nMast: Spruce"),
        (
            "<th rowspan=2>Hut<th colspan=2>May<tr><td>Adult<td>Child<tr><td>Loft<td>8<td>4",
            "Hut: Loft; May Adult: 8; May Child: 4",
        ),
        (
            "<th>Hut<th>Beds<tr><td>Loft<td>4<tr><th>Hut<th>Beds<tr><td>Den<td><img alt=none>",
            "Hut: Loft; Beds: 4|Hut: Den; Beds: none",
        ),
        (
            "<th>Hut<th>Beds<tr><td><s>Loft</s><td style='text-decoration:line-through'>4<tr>"
            "<td>Den<td>2",
            "Hut: Den; Beds: 2",
        ),
        ("<td><h1>Yard</h1><p>Open.</p><td>Shut.", "Yard\n\nOpen.\n\nShut."),
    ],
)
def test_tables(read, rows, expected):
    assert texts(read("a.html", f"<table><tr>{rows}</table>")) == expected.split("|")


def test_a_row_stands_under_its_caption_and_its_group(read):
    rows = "<tr><th>Hut<th>Beds<tr><td colspan=2>Heated<tr><td>Loft<td>4<tr><td>Den<td>2"
    *_, last = read("a.html", f"<h1>Camp</h1><table><caption>Huts</caption>{rows}</table>")
    assert (last.headings, last.text) == (["Camp", "Huts", "Heated"], "Hut: Den; Beds: 2")
