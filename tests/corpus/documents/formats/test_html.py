import pytest

from tests.corpus.documents import files
from tests.corpus.documents.files import FOLDER, assert_lines, passages_of, place_of, text_of, texts


def test_a_web_page_loses_its_navigation_and_keeps_its_headings():
    first, table, last = passages_of(FOLDER / "tools" / "equipment.html")
    assert first.text == "Equipment\n\nBook heavy equipment a day ahead, at the gatehouse."
    assert list(table.headings) == ["Equipment", "Who looks after what"]
    assert table.text.endswith("Machine: Travel lift; Kept by: Hull Team; Limit: 40 tonnes")
    assert [line for _, line in (*table.places, *last.places)] == [8, 11, 12]


@pytest.mark.parametrize(
    "page",
    [
        '<html><head><meta charset="iso-8859-1"></head><body><p>A café © 2004.</p>'.encode(
            "latin-1"
        ),
        "<p>A café © 2004.</p>".encode(),
        "<html><body><p>A café © 2004.</p></body></html>".encode("utf-16"),
    ],
)
def test_web_pages_as_people_save_them(read, page):
    assert texts(read("page.htm", page)) == ["A café © 2004."]


def test_a_web_page_keeps_all_that_is_not_marked_as_navigation(read):
    parts = ['<section id="cookies">One.</section>', "<article>Two.</article>", "<div>Three.</div>"]
    menus = '<div class="wide sidebar">No.</div><p role="navigation">No.</p><footer>No.</footer>'
    assert texts(read("a.html", "".join(parts) + menus + "</html>Four.")) == [
        "One.\n\nTwo.\n\nThree.\n\nFour."
    ]


@pytest.mark.parametrize(
    "unseen",
    [
        "<p hidden>No.</p>",
        '<b style="DISPLAY : none !important; display: block">No.</b>',
        '<div style="visibility:hidden">No.<img alt="No."></div>',
        '<span style="font-size:0px">No.</span>',
        "<style>.a{color:red} p > .b, #c{text-decoration: underline line-through}</style><i "
        "id=c>No.</i>",
        "<style>@media screen{.a{display:none}}</style><p class='z a'>No.</p>",
        "<dialog>No.</dialog><iframe>No.</iframe><template>No.</template><del>No.</del>",
        "<input type=password value=No><input type=hidden value=No>",
    ],
)
def test_what_a_browser_hides_is_not_read(read, unseen):
    assert text_of(read("a.html", f"<p>One.</p>{unseen}<p>Two.</p>")) == "One.\n\nTwo."


@pytest.mark.parametrize(
    ("seen", "text"),
    [
        ("<style>.a{display:none} .a.b{display:block}</style><p class='a b'>Yes</p>", "Yes"),
        ("<style>@media print{p{display:none}} p::after{display:none}</style><p>Yes</p>", "Yes"),
        ("<style>body{display:none}</style><body><p aria-hidden=true>Yes</p>", "Yes"),
        ('<div style="font-size:0"><p style="font-size:12px">Yes</p></div>', "Yes"),
        (
            "<b aria-controls=a></b><p id=a hidden>Yes</p><p role=tabpanel hidden>Too</p>",
            "Yes\n\nToo",
        ),
        ("Boat <input value=Tern> <input type=checkbox checked>Oars", "Boat Tern ☒ Oars"),
        ("Size <select><option>S<option selected>M</select>", "Size M"),
        ("<math><mfrac><mn>1</mn><msup><mi>r</mi><mn>2</mn></msup></mfrac></math>", "1/(r^2)"),
        (
            "10<sup>12</sup> on the 1<sup>st</sup>, 40<a href=#n><sup>2</sup></a>",
            "10^12 on the 1st, 40 2",
        ),
        ("<ol start=3 type=a><li>x<li value=9>y<ul><li>z</ul></ol>", "c. x\ni. y\n   - z"),
        ("<pre>if a:\n\n    <b>go</b>()<br>end</pre>", "if a:\n\n    go()\nend"),
    ],
)
def test_what_a_browser_shows_is_read(read, seen, text):
    assert text_of(read("a.html", seen)) == text


@pytest.mark.parametrize("tag", ["<font size=2>", "<div class=a><b>"])
def test_tags_that_are_never_closed_lose_nothing(read, tag):
    passages = read("a.html", f"{tag}word\n" * 3000 + "<p hidden>No.</p><p>The end.</p>")
    assert text_of(passages).split() == ["word"] * 3000 + ["The", "end."]
    assert place_of(passages, "The end") == 3001


@pytest.mark.parametrize("before", [0, 70_000])
def test_every_word_is_cited_on_its_own_line(read, before):
    source = "\n" * before + files.numbered(
        '<!DOCTYPE html>\n<body>\n<p\n id="a">@ <a\n href="b"\n>@</a\n> @\n@ <!-- a\nb --> @</p>\n'
        "<script>\nx\n</script>\n@\n<table>\n<tr>\n<td>@\n<td>@</table>\n<pre>\n@\n<b\n>x</b>\n@</pre>"
    )
    assert_lines(source, read("a.html", source))


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<section><header><h2>Keel</h2></header>Lead.</section>", "Keel|Lead."),
        ("<blockquote>Row.<footer>Ada</footer></blockquote>", "Row.|Ada"),
        ("<aside class=sidebar><p class=sidebar-title>Tides</p>Two.</aside>", "Tides|Two."),
        ("<style>.c{vertical-align:super}</style>10<span class=c>6</span>", "10^6"),
        ("<span style='display:block'>4</span><span style='display:block'>5</span>", "4|5"),
        ("101<sub>2</sub> H<sub>2</sub>O 1<sup>1</sup>/<sub>2</sub>", "101_2 H2O 1 1/2"),
        ("<pre><div>go</div><div>stop</div></pre>", "go\nstop"),
        ("har&shy;bour", "harbour"),
        (
            "<p>Oars<a href=#cmnt1>[a]</a></p><div><p><a href=#cmnt_ref1>[a]</a>No.</p></div>",
            "Oars",
        ),
        (
            "<ul class=inline-task-list><li class=checked>Oars<li>Flares</ul>",
            "- ☒ Oars\n- ☐ Flares",
        ),
        (
            "<table><tr><th>Hut<th>Key<th>Beds<tr><td>Den<td>B<td>2"
            "<tr><td>Loft<td class=noprint>No<td>4</table>",
            "Hut: Den; Key: B; Beds: 2|Hut: Loft; Beds: 4",
        ),
        (
            "<style>.b{font-weight:700}</style><table><tr><td><span class=b>Hut</span>"
            "<td><span class=b>Warden</span><tr><td>Den<td>Ada</table>",
            "Hut: Den; Warden: Ada",
        ),
        (b"<meta charset=iso-8859-1><p>\x805</p>", "€5"),
    ],
)
def test_pages_as_editors_and_wikis_export_them(read, page, text):
    assert text_of(read("a.html", page)) == text.replace("|", "\n\n")
