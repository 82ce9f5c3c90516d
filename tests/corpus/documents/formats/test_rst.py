import re

import pytest

from tests.corpus.documents import files
from tests.corpus.documents.files import assert_lines, place_of, text_of, texts


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (
            ".. |cap| replace:: 9 *knots*\n\n.. Not this.\n\nAt most |cap| in |port|.",
            "At most 9 knots in port.",
        ),
        (
            "See :py:func:`~a.b.go`, :pep:`8`, :own:`this <x>` and `a page <http://a.b>`_.",
            "See go(), PEP 8, this and a page.",
        ),
        (
            ":menuselection:`&File --> Open` :samp:`go {far}` 10\\ :sup:`3` :math:`\\frac{1}{2}`",
            "File ‣ Open go far 10^3 1/2",
        ),
        (".. note:: Tie up\n   well.\n\n   Always.", "Note|Tie up well.|Always."),
        (
            ".. tab:: Linux\n   :sync: a\n\n   .. code-block:: sh\n      :linenos:\n\n      "
            "go \\\n        far",
            "Linux|go \\\n  far",
        ),
        (".. versionadded:: 2.1\n   Oars.", "Added in version 2.1|Oars."),
        (".. class:: Boat(*oars)\n\n   It floats.", "Boat(*oars)|It floats."),
        (
            ":orphan:\n\n.. toctree::\n\n   a\n\n.. raw:: html\n\n   <b>No</b>\n\n.. only:: "
            "latex\n\n   No\n\nYes",
            "Yes",
        ),
        (
            ":Owner: Ada\n\nkeel\n   It is lead.\n\n-a, --all=N  All of it.",
            "Owner: Ada|keel|It is lead.|-a --all=N|All of it.",
        ),
        (
            "Steps:\n\n#. Go\n\n   - far\n\n#. Stop [#]_\n\n.. [#] Soon.",
            "Steps:|1. Go\n   - far\n2. Stop [1]\n[1] Soon.",
        ),
        ("Write::\n\n   .. include:: b.rst", "Write:|.. include:: b.rst"),
        ("+---+\n| a  |\n+---+", "+---+\n| a  |\n+---+"),
    ],
)
def test_sphinx_markup_reads_as_it_renders(read, source, text):
    assert text_of(read("a.rst", source)) == re.sub(r"(?<!\n)(?<!  )\|", "\n\n", text)


@pytest.mark.parametrize(
    "table",
    [
        "==== ====\nHut  Beds\n==== ====\nLoft 4\n==== ====",
        "+------+------+\n| Hut  | Beds |\n+======+======+\n| Loft | 4    |\n+------+------+",
        ".. list-table::\n   :header-rows: 1\n\n   * - Hut\n     - Beds\n   * - Loft\n     - 4",
        ".. csv-table::\n   :header: Hut, Beds\n\n   Loft, 4",
        ".. csv-table::\n   :header-rows: 1\n   :file: huts.dat",
    ],
)
def test_each_kind_of_table(read, table):
    assert texts(read("a.rst", table, others={"huts.dat": "Hut,Beds\nLoft,4"})) == [
        "Hut: Loft; Beds: 4"
    ]


def test_a_reference_shows_its_targets_title_and_links_to_it(read):
    others = {"crew/b.rst": "====\nCrew\n====\n\n.. _pay:\n\nHow we ``pay``\n--------------\n"}
    (passage,) = read("a.rst", "See :ref:`pay`, :doc:`crew/b` and :ref:`sea-rules`.", others=others)
    assert passage.text == "See How we pay, Crew and sea rules."
    assert passage.links == [("How we pay", "/crew/b.rst#How we pay"), ("Crew", "/crew/b.rst")]


def test_an_include_gives_its_part_and_its_substitutions(read):
    others = {"docs/part.txt": "No.\nSTART\n.. |port| replace:: Bergen\n\nIn.\nEND\nNo."}
    source = (
        "|port|.\n\n.. include:: /part.txt\n   :start-after: START\n   :end-before: END\n\nLast."
    )
    passages = read("docs/deep/a.rst", source, others=others)
    assert text_of(passages) == "Bergen.\n\nIn.\n\nLast."
    assert [place_of(passages, word) for word in ("In", "Last")] == [3, 7]


def test_every_word_is_cited_on_its_own_line(read):
    source = files.numbered(
        "=====\n@\n=====\n\n@ *a\nb* @\n@\n\n@\n-----\n\n- @\n\n  @::\n\n    @\n\n    @\n\n@\n"
        "   @\n\n"
        ".. note::\n\n   @\n\n   .. code:: sh\n      :name: x\n\n      @\n\n===== =====\nA    "
        " B\n===== =====\n"
        "@   @\n@   @\n===== =====\n\n:@: @\n\n| @\n| @\n\n.. list-table::\n\n   * - @\n     - @\n"
    )
    assert_lines(source, read("a.rst", source))


def test_docutils_is_left_as_it_was(read):
    from docutils.parsers.rst import directives, roles

    before = directives.directive, roles.role
    read("a.rst", ":own:`One`")
    assert (directives.directive, roles.role) == before
