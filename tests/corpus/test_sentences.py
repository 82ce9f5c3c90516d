"""Plain text splits as a reader would split it. A bar marks each end that is expected."""

import random
import textwrap
import time

import pytest

from mhqa_plugin.corpus.sentences import is_doubtful_end, sentence_ends
from mhqa_plugin.corpus.text import unbroken, words
from mhqa_plugin.records import Paragraph

CASES = {
    "abbreviation": "The choir toured Mt. Kenya with Sgt. Okafor.¦ It sang twice.",
    "abbreviation at the end": "She lives on Alder St.¦ The house is red.",
    "initials": "The map is by E. M. Quill of the U.S. Navy.¦ It is lost.",
    "lower case": "the choir met at mt. vernon in spring.¦ nobody sang.¦ it rained.",
    "mark in a title": "Hush! at the Dock opened in May.¦ It ran a week.",
    "dot in a token": "It runs on ASP.NET and reads notes.Txt files.¦ Few use it.",
    "missing space": "The dam held.¦The town slept.",
    "citations": "It rose in 1911.[4]¦ It held.[5][b]¦ It leaks.[citation needed]¦ Few care.",
    "footnote numbers": "Yields fell.12,13¦ Prices rose.²¦ Version 2.5 Beta is out.",
    "authors": "Eels migrate (Osei et al., 2019) in autumn.¦ Osei et al. (2021) agree.",
    "quotes": 'It ended.¦ "Help" came next.',
    "bullets": "Bring three things:¦\n- a rope.¦\n* a lamp¦\n  • dry socks",
    "numbers": "Steps¦\n1. Open the valve.¦\n2. Wait.¦ Then close it.¦\n(c) Sign the log",
    "first marker": "1. Open the valve.¦ Wait.",
    "wrapped item": "- The valve on the north wall is checked by\n  Nia Osei weekly.¦\n- No more.",
    "fields": "Boat: Kestrel¦\nSkipper: Nia Osei¦\nHome port: Tema",
    "small fields": "boat: kestrel¦\nskipper: nia osei¦\nnote: it is for sale.",
    "names": "Nia Osei¦\nHarbour Pilot¦\nTema",
    "words": "Shopping¦\nmilk¦\neggs",
    "even lines": "Nia Osei steers the Kestrel on Mondays¦\nEfua Badu steers the Petrel on Fridays",
    "table": "| Boat | Port |¦\n|---|---|\n| Kestrel | Tema |¦\n| Petrel | Lomé |",
    "tabs": "boat\tport¦\nkestrel\ttema¦\npetrel\tlomé",
    "heading": "## 2. Upkeep¦\nthe valve is checked weekly.",
    "plain heading": "Upkeep of the valves on the north wall¦\nThe pilot checks them weekly.",
    "underlined heading": "Upkeep¦\n======\nValves are checked weekly.",
    "page break": "The log is kept by Nia Osei¦\fPage 7¦\nValves are checked weekly.",
    "blank line": "No stop here¦\n \nnor here",
    "wrapped": "A line that was\nwrapped by an editor.",
    "wrapped name": "The old lighthouse here was designed by Efua\nBadu in 1902.¦ It stands.",
    "wrapped year": "The lighthouse on the point was finished in\n902.¦ It stands.",
    "wrapped quote": "> The lighthouse on the point was built\n> by Efua Badu.",
    "name like a small word": "By Mr. Will Osei and John A. More.¦ Dr. No paid approx. 40 men.",
    "unit": "It weighs 5 kg.¦ Tom bought it.",
    "aside": '(It was late.)¦ Next day it was called "Blue."[1]¦ Then it closed.',
    "hanging indent": "- The harbour was designed by the engineer Efua\n  Badu¦\n- No light",
    "address": "The old mill was designed by the engineer Efua\nBadu in 1902.¦ See it at\n"
    + "x/" * 40,
    "staff": "Nia Osei works in the Finance Office¦\nKofi Badu works in the Port Office¦\nEnd.",
    "small lines": "nia owns the billing service¦\nkofi owns the search service¦\nefua owns auth.",
    "long heading": "Installing the Harbour Software on Linux¦\nDownload the package first.",
    "Chinese": "这是一。¦这是二。",
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", CASES)
def test_each_kind_of_text(name, newline):
    marked = CASES[name].replace("\n", newline)
    assert Paragraph(None, marked.replace("¦", "")).sentences == marked.split("¦")


@pytest.mark.parametrize("width", [40, 55, 72, 100])
def test_wrapping_changes_no_sentence(width):
    sentences = [
        "The lighthouse at Cape Palmas was designed by Efua Badu and Kofi Mensah in 1902.",
        "Its lamp, which came from Birmingham, burned whale oil until the Great War.",
        "Keepers rowed out from Tema Harbour every Monday, Wednesday and Friday.",
    ] * 3
    wrapped = Paragraph(None, textwrap.fill(" ".join(sentences), width))
    assert [" ".join(sentence.split()) for sentence in wrapped.sentences] == sentences


def test_an_endless_sentence_is_cut_at_commas_and_not_at_its_line_ends():
    text = textwrap.fill("the tide came in and went out again, " * 60, 50)
    sentences = Paragraph(None, text).sentences
    assert len(sentences) == 3
    assert all(len(sentence) <= 1000 and sentence.endswith(",") for sentence in sentences)


def test_sentences_and_offsets_give_back_any_text():
    generator = random.Random(0)
    parts = ["Dr.", " ", "\n", "\r\n", "\n\n", "\f", "é", ". ", '"', "(", "😀", "\u00a0", "Yes!"]
    parts += ["word ", "- ", "1. ", "[2]", "|", "\t", "# ", "> ", "。", "\u00ad", "a-", "The ", "İ"]
    for _ in range(3000):
        text = "".join(generator.choices(parts, k=generator.randrange(25)))
        paragraph = Paragraph(None, text)
        assert "".join(paragraph.sentences) == (text if text.strip() else "")
        assert all(sentence.strip() for sentence in paragraph.sentences)
        assert sentence_ends(text.replace("\u00a0", " ")) == sentence_ends(text)
        whole, origins = unbroken(text)
        assert whole == "".join(text[place] for place in origins)


@pytest.mark.parametrize("unit", ["a. ", "A. b", "\n", "x\n", "[1]", ". ", "> ", " ", "a-\n", "| "])
def test_time_is_linear(unit):
    text, began = "Go" + unit * (200_000 // len(unit)) + "on", time.process_time()
    assert sentence_ends(text)[-1] == len(text) and words(text)
    assert time.process_time() - began < 3


@pytest.mark.parametrize(
    ("text", "doubtful"),
    [
        ("It is at Pte.¦ Noire now.", True),
        ("It is at the Pte.¦ Noire now.", True),
        ("She wrote to Warner Bros.¦ Records in May.", True),
        ("He joined Hush!¦ at the Dock.", True),
        ("it is near ste.¦ anne now.", True),
        ("Cut in the middle¦ of a phrase.", True),
        ("She sailed to Tema.¦ The port was shut.", False),
        ("She sailed to Tema.¦ Tema was shut.", False),
        ("It is by Nia Osei.¦ Efua Badu helped.", False),
        ("It opened in 1902.¦ Efua Badu built it.", False),
        ("The old lighthouse was designed by Efua¦\nBadu in 1902.", True),
        ("Nia Osei steers the Kestrel on Mondays¦\nEfua Badu steers the Petrel", False),
        ("Skipper: Nia Osei¦\nPort: Tema", False),
        ("It is at Pte.¦\n\nNoire is next.", False),
    ],
)
def test_doubtful_ends(text, doubtful):
    assert is_doubtful_end(text.replace("¦", ""), text.index("¦")) == doubtful


def test_a_files_own_end_after_a_plain_word_is_trusted():
    assert is_doubtful_end("It orbits Mars. Asaph saw it.", 15)
    assert not is_doubtful_end("It orbits Mars. Asaph saw it.", 15, given=True)
    assert is_doubtful_end("It is on a Mtn. Asaph saw it.", 15, given=True)


@pytest.mark.parametrize(
    ("text", "whole"),
    [
        ("Kes\u00adtrel Kes\u200btrel Kes\u2060trel", "Kestrel Kestrel Kestrel"),
        ("Kes-\ntrel, Kes\u00ad\r\n  trel", "Kestrel, Kestrel"),
        ("Anna-\nLena, B-\n52, 1990-\nish", "Anna-Lena, B-52, 1990-ish"),
        ("pros -\ncons, a-\n\nb, می\u200cرود", "pros -\ncons, a-\n\nb, می\u200cرود"),
    ],
)
def test_broken_words_are_rejoined(text, whole):
    assert unbroken(text)[0] == whole
