"""Puts a corpus's passages in place of a question's paragraphs, and moves its labels to them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

from mhqa_plugin.corpus.citation import UNITS, Citation, Retrieved
from mhqa_plugin.corpus.text import content_words, words
from mhqa_plugin.records.labels import with_quoted
from mhqa_plugin.records.matching import same_spelling
from mhqa_plugin.records.question import Labels, Paragraph, Question


def shown_title(passage: Retrieved) -> str | None:
    """What a model reads before the text, since a section seldom repeats its page's subject."""
    heading = (passage["heading"] or "").rpartition(" > ")[2]
    # The first passage under a heading opens with it.
    parts = [passage["title"], "" if passage["text"].startswith(heading) else heading]
    return ": ".join(dict.fromkeys(filter(None, parts))) or None


def _paragraph(passage: Retrieved, question: str = "") -> Paragraph:
    """A folder that the question names comes before the title, unless the passage says it too."""
    title, asked = shown_title(passage), content_words(question)
    said = content_words(f"{title} {passage['text']}") if "/" in passage["source"] else asked
    folders = [f for f in passage["source"].split("/")[:-1] if content_words(f) & asked - said]
    title = ": ".join([*map(str.title, folders), *filter(None, [title])]) or None
    ends = tuple(passage["sentence_ends"]) if "sentence_ends" in passage else None
    return Paragraph(title, passage["text"], ends)


def _gold(question: Question, labels: Labels, passages: Sequence[Retrieved]) -> Iterator[int]:
    """For each gold paragraph, the first passage with its text or, if labels name it, its title."""
    texts = [words(passage["text"]) for passage in passages]
    titles = [same_spelling(passage["title"] or "") for passage in passages]
    own = [question.paragraphs[index] for index in labels.gold]
    unmatched = dict.fromkeys(map(same_spelling, labels.titles))
    for paragraph in own:
        title = same_spelling(paragraph.title or "")
        if (text := words(paragraph.text)) in texts and (title in unmatched or not labels.titles):
            unmatched.pop(title, None)
            yield texts.index(text)
    yield from (titles.index(title) for title in unmatched if title in titles)


def over_passages(question: Question, passages: Sequence[Retrieved], wording: str = "") -> Question:
    """A gold paragraph that was not retrieved counts as missed."""
    paragraphs = tuple(_paragraph(passage, wording or question.text) for passage in passages)
    if labels := question.labels:
        gold = tuple(dict.fromkeys(_gold(question, labels, passages)))
        labels = replace(labels, gold=gold, quoted=())
        if labels.quotes:
            labels = with_quoted(labels, [(p.get("source", ""), p["text"]) for p in passages])
        # Sentence numbers mean nothing in a corpus that does not give its sentences.
        is_split = all(paragraph.given_ends is not None for paragraph in paragraphs)
        labels = replace(labels, facts=labels.facts if is_split else None, places=())
    return replace(
        question,
        paragraphs=paragraphs,
        labels=labels,
        retrieved=tuple(passages),
        reworded=wording if wording != question.text else None,
    )


def cited(question: Question, paragraph: int, sentence: int) -> Citation:
    """One sentence, with the line, page or slide on which it starts."""
    given = question.paragraphs[paragraph]
    start, end = given.sentence_spans[sentence]
    text = given.text[start:end].strip()
    if question.retrieved is None:
        own = given.fields or {}
        line, page, slide, row = (
            own[key] if type(own.get(key)) is int else None
            for key in ("line", "page", "slide", "row")
        )
        return Citation(
            title=given.title,
            source=str(own.get("source") or own.get("url") or ""),
            heading=None,
            line=line,
            page=page,
            slide=slide,
            sheet=own["sheet"] if isinstance(own.get("sheet"), str) else None,
            row=row,
            record=None,
            copies=[],
            text=text,
            fields=own,
        )
    return _cited_between(question.retrieved[paragraph], start, end)


def cited_at(passage: Retrieved, offset: int) -> Citation:
    """The sentence at this offset, whether or not the passage was read."""
    spans = _paragraph(passage).sentence_spans
    return _cited_between(passage, *next((span for span in spans if offset < span[1]), spans[-1]))


def _cited_between(passage: Retrieved, start: int, end: int) -> Citation:
    citation = cast(Citation, {key: passage.get(key) for key in Citation.__annotations__})
    return cited_within(citation, passage["places"], start, end)


def cited_within(
    whole: Citation, places: Sequence[Sequence[int]], start: int, end: int
) -> Citation:
    """A range of a passage, whose `places` say at which offset each line or page starts."""
    citation, text = whole.copy(), whole["text"][start:end]
    first = start + len(text) - len(text.lstrip())
    reached = [place for offset, place in places if offset <= first]
    if reached and (unit := next((unit for unit in UNITS if whole.get(unit)), None)):
        citation[unit] = reached[-1]
    citation["text"] = text.strip()
    return citation
