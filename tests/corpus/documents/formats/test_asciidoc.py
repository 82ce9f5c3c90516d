import pytest

from tests.corpus.documents import files
from tests.corpus.documents.files import assert_lines, text_of


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (
            ":port: Bergen\n\nIn *{port}*, _a_ `b_c_` 10^3^ [.line-through]#old# a_b_c.",
            "In Bergen, a b_c_ 10^3 a_b_c.",
        ),
        ("// No.\nYes.\n\n////\nNo.\n////\n\nifdef::draft[]\nNo.\nendif::[]", "Yes."),
        ("See https://a.b[the *log*^] and <<fees,Fees>>.", "See the log and Fees."),
        (
            ".Steps\n. Go\n.. far\n. Run\n+\n[source,sh]\n----\ngo *a*\n  b\n----\n\nDone.",
            "Steps|1. Go\n   a. far\n2. Run|go *a*\n  b|Done.",
        ),
        ("* [x] Oars\n* [ ] Flares", "- ☒ Oars\n- ☐ Flares"),
        (
            "[WARNING]\n====\nIce.\n====\n\nKeel:: Lead.\nMast::\n  Spruce.",
            "Warning|Ice.|Keel|Lead.|Mast|Spruce.",
        ),
        ("|===\n|Hut |Beds\n\n|Loft\n|4\n\n2+|Shut\n|===", "Hut: Loft; Beds: 4|Shut"),
        (
            '[cols="2*",options="header"]\n|===\n|Hut\n|Beds\n.2+|Loft\na|* 4\n|5\n|===',
            "Hut: Loft; Beds: - 4|Hut: Loft; Beds: 5",
        ),
        ("include::b.inc[tag=in]", "Yes."),
    ],
)
def test_asciidoc_reads_as_it_renders(read, source, text):
    others = {"b.inc": "No.\n// tag::in[]\nYes.\n// end::in[]\n"}
    assert text_of(read("a.adoc", source, others=others)) == text.replace("|", "\n\n")


def test_every_word_is_cited_on_its_own_line(read):
    source = files.numbered(
        "= @\n:a: b\n\n@ *a\nb* @\n// c\n@\n\n== @\n\n* @\n@\n\n----\n@\n\n@\n----\n\n|===\n"
        "|A |B\n\n|@\n|@\n|==="
    )
    assert_lines(source, read("a.adoc", source))


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("----\n////\n----\n\nAfter.", "////\n\nAfter."),
        (":pier: East \\\n  Quay\n\nAt {pier}.", "At East Quay."),
        ("++++\n<p>Ice.</p>\n++++", "Ice."),
    ],
)
def test_slashes_in_code_long_attributes_and_html(read, source, text):
    assert text_of(read("a.adoc", source)) == text
