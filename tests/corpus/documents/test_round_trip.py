"""A random document, written in each format, is read back as the same passages."""

import json
from email.message import EmailMessage
from random import Random

import pptx
import pytest

from tests.corpus.documents import files
from tests.corpus.documents.files import texts


def document(seed):
    """Sections, each with a heading, a sentence, steps and a table."""
    random = Random(seed)

    def words(most):
        letters = (
            random.choices("abcdefghklmnoprstuvé", k=random.randint(3, 7))
            for _ in range(random.randint(1, most))
        )
        return " ".join(map("".join, letters)).capitalize()

    def table(width):
        values = (
            [words(2), *(str(random.randrange(999)) for _ in range(width))]
            for _ in range(random.randint(2, 4))
        )
        return [[f"{words(1)}{n}" for n in "wxyz"[: width + 1]], *values]

    return [
        (
            words(3),
            f"{words(9)}:",
            [words(5) for _ in range(random.randint(2, 4))],
            table(random.randint(1, 3)),
        )
        for _ in range(random.randint(1, 3))
    ]


def rows_of(table):
    return ["; ".join(map(": ".join, zip(table[0], row, strict=True))) for row in table[1:]]


def counted(steps):
    return [f"{number}. {step}" for number, step in enumerate(steps, 1)]


def markdown(heading, sentence, steps, table):
    rows = ("|".join(["", *row, ""]) for row in [table[0], "-" * len(table[0]), *table[1:]])
    return "\n".join([f"# {heading}\n", f"{sentence}\n", *counted(steps), "", *rows, "\n"])


def html(heading, sentence, steps, table):
    rows = "".join(
        "<tr>" + "".join(f"<t{'d' if n else 'h'}>{c}" for c in row) for n, row in enumerate(table)
    )
    return f"<h1>{heading}</h1><p>{sentence}<ol><li>{'<li>'.join(steps)}</ol><table>{rows}</table>"


def rst(heading, sentence, steps, table):
    rule = " ".join(["=" * 20] * len(table[0]))
    head, *rows = (" ".join(cell.ljust(20) for cell in row) for row in table)
    return "\n".join(
        [
            heading,
            "=" * 30,
            "",
            sentence,
            "",
            *counted(steps),
            "",
            rule,
            head,
            rule,
            *rows,
            rule,
            "\n",
        ]
    )


def asciidoc(heading, sentence, steps, table):
    head, *rows = ("|" + " |".join(row) for row in table)
    steps = [f". {step}" for step in steps]
    return "\n".join(
        [f"== {heading}\n", f"{sentence}\n", *steps, "", "|===", head, "", *rows, "|===\n\n"]
    )


def word(sections):
    body = "".join(
        files.paragraph(heading, "Heading1")
        + files.paragraph(sentence)
        + "".join(map(files.paragraph, counted(steps)))
        + files.word_table(table)
        for heading, sentence, steps, table in sections
    )
    return files.docx(body)


def pdf(sections, is_ruled):
    pages = (
        files.column([(heading, 16), sentence, *counted(steps)], y=600)
        + files.pdf_table(table, 480, is_ruled)
        for heading, sentence, steps, table in sections
    )
    return files.drawn(*pages)


def slides(sections):
    deck = pptx.Presentation()
    for heading, sentence, steps, table in sections:
        shapes = deck.slides.add_slide(deck.slide_layouts[5]).shapes
        made = shapes.add_table(len(table), len(table[0]), 0, 4 * 10**6, 10**6, 10**6).table
        for cell, text in zip(
            made.iter_cells(), (text for row in table for text in row), strict=True
        ):
            cell.text = text
        shapes.title.text = heading
        shapes.add_textbox(0, 2 * 10**6, 10**6, 10**6).text = "\n".join([sentence, *counted(steps)])
    return files.saved(deck)


def mail(sections):
    (message := EmailMessage()).set_content("".join(html(*s) for s in sections), subtype="html")
    return message.as_bytes()


def each(write):
    return lambda sections: "".join(write(*section) for section in sections)


WRITERS = {
    "a.md": each(markdown),
    "a.mdx": each(markdown),
    "a.html": each(html),
    "a.rst": each(rst),
    "a.adoc": each(asciidoc),
    "a.docx": word,
    "ruled.pdf": lambda sections: pdf(sections, True),
    "spaced.pdf": lambda sections: pdf(sections, False),
    "a.pptx": slides,
    "a.eml": mail,
    "a.ipynb": lambda sections: json.dumps(
        {"cells": [{"cell_type": "markdown", "source": markdown(*s)} for s in sections]}
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_document(read, name):
    for seed in range(15):
        sections = document(seed)
        expected = [
            (heading, text.split())
            for heading, sentence, steps, table in sections
            for text in [" ".join([heading, sentence, *counted(steps)]), *rows_of(table)]
        ]
        passages = read(name, WRITERS[name](sections))
        assert [(p.headings[-1], p.text.split()) for p in passages] == expected, seed


@pytest.mark.parametrize("separator", [",", ";", "\t", None])
def test_a_sheet(read, separator):
    for seed in range(15):
        table = document(seed)[0][-1]
        if separator:
            passages = read("a.csv", "\n".join(map(separator.join, table)))
        else:
            rows = [[int(cell) if cell.isdigit() else cell for cell in row] for row in table]
            passages = read("a.xlsx", files.saved(files.workbook(rows)))
        assert texts(passages) == rows_of(table), seed
        assert [passage.row for passage in passages] == list(range(2, len(table) + 1))
