"""Makes further training records from labelled ones. Each gives None where it does not apply."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from random import Random

from mhqa_plugin.corpus.text import bare_title, content_words
from mhqa_plugin.errors import InputError
from mhqa_plugin.records.matching import find_answer, find_words
from mhqa_plugin.records.question import Labels, Paragraph, Question
from mhqa_plugin.records.question import Step as Hop

UNANSWERABLE = Labels(answers=())
# Capitalised words that do not open a sentence.
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][\w-]{2,}(?: [A-Z][\w-]+)*")
# One step for many records, each with a generator of its own.
Step = Callable[[list[Question], list[Random]], Sequence[Question | None]]


def _holders(question: Question, answers: Sequence[str]) -> set[int]:
    return {
        index
        for index, paragraph in enumerate(question.paragraphs)
        for answer in answers
        if find_answer(answer, paragraph.text) or find_answer(answer, paragraph.title or "")
    }


def _without(question: Question, removed: Collection[int]) -> Question | None:
    stays = [index not in removed for index in range(len(question.paragraphs))]
    if all(stays) or not any(stays):
        return None
    # Each passage gets the probability of the rank that it moves to, or the gap would tell.
    ranked = zip(compress(question.retrieved or (), stays), question.retrieved or (), strict=False)
    return replace(
        question,
        paragraphs=tuple(compress(question.paragraphs, stays)),
        retrieved=question.retrieved
        and tuple(own | {"chance": at["chance"]} for own, at in ranked),
        labels=UNANSWERABLE,
    )


def _span_answers(question: Question) -> Sequence[str]:
    answers = question.labels.answers if question.labels else ()
    return () if answers and answers[0].strip(" .").lower() in ("yes", "no") else answers


def answer_removed(question: Question) -> Question | None:
    """Without every paragraph that holds the answer, or the last quotation of its evidence."""
    quoted = question.labels.quoted[-1:] if question.labels else ()
    holders = _holders(question, _span_answers(question))
    return _without(question, holders.union(index for index, _, _ in quoted))


def sentence_removed(question: Question) -> Question | None:
    """Without every sentence that holds the answer, so that the text is still on the subject."""
    answers = _span_answers(question)
    if not (holders := _holders(question, answers)):
        return None
    paragraphs = list(question.paragraphs)
    for index in holders:
        title, sentences = paragraphs[index].title, paragraphs[index].sentences
        kept = [s for s in sentences if not any(find_answer(answer, s) for answer in answers)]
        paragraphs[index] = Paragraph.from_sentences(title, kept)
    cut = replace(question, paragraphs=tuple(paragraphs), labels=UNANSWERABLE)
    useless = _holders(cut, answers) | {i for i in holders if not paragraphs[i].text.strip()}
    return _without(cut, useless) if useless else cut


def lower_case(question: Question) -> Question | None:
    """As people type in a hurry."""
    text = question.text.lower().rstrip(" ?")
    reworded = question.reworded and question.reworded.lower().rstrip(" ?")
    changes = text and text != question.text
    return replace(question, text=text, reworded=reworded) if changes else None


def untitled(question: Question) -> Question | None:
    if not (question.labels and any(paragraph.title for paragraph in question.paragraphs)):
        return None
    labels = question.labels
    facts = labels.facts and tuple(
        (index, sentence)
        for name, sentence in labels.facts
        for index in labels.gold
        if question.name_of(index) == name
    )
    paragraphs = tuple(replace(paragraph, title=None) for paragraph in question.paragraphs)
    return replace(question, paragraphs=paragraphs, labels=replace(labels, facts=facts, titles=()))


def hop_removed(question: Question, random: Random) -> Question | None:
    """Without one gold paragraph and its copies."""
    if not (question.labels and question.labels.gold):
        return None
    text = question.paragraphs[random.choice(question.labels.gold)].text
    return _without(question, [i for i, p in enumerate(question.paragraphs) if p.text == text])


def subjects_of(question: Question) -> list[str]:
    """Its gold paragraphs' titles or, if it quotes its evidence, the names that both have."""
    if question.labels is None:
        return []
    gold = [question.paragraphs[index] for index in question.labels.gold]
    if not question.labels.quoted:
        return [bare_title(paragraph.title) for paragraph in gold if paragraph.title]
    names = _NAME.findall(question.text) if _span_answers(question) else ()
    return [name for name in names if any(name in f"{p.title} {p.text}" for p in gold)]


def name_changed(question: Question, random: Random, names: Sequence[str]) -> Question | None:
    """Asks about one of `names`, which no paragraph has, in place of one of its subjects."""
    matches = [match for own in subjects_of(question) for match in find_answer(own, question.text)]
    text = question.text
    spans = [
        (start, end)
        for start, end in (match.span() for match in matches)
        if not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())
    ]
    if not (spans and names) or _holders(question, [name := random.choice(names)]):
        return None
    start, end = random.choice(spans)
    reworded = question.reworded and question.reworded.replace(text[start:end], name)
    text = text[:start] + name + text[end:]
    return replace(question, text=text, reworded=reworded, labels=UNANSWERABLE)


def one_hop(question: Question, random: Random) -> Question | None:
    """One of the question's steps, among the same paragraphs."""
    if not (question.labels and question.labels.steps):
        return None
    step = random.choice(question.labels.steps)
    if question.labels.quotes:
        return _quoted_step(question, step)
    asked = content_words(step.question)

    def likeness(index: int) -> tuple[int, int]:
        paragraph = question.paragraphs[index]
        in_title = asked & content_words(paragraph.title or "")
        return len(in_title), len(asked & content_words(paragraph.text))

    gold = max(question.labels.gold, key=likeness, default=None)
    if gold is None or not find_answer(step.answer, question.paragraphs[gold].text):
        return None
    facts = question.labels.facts
    own = facts and tuple(fact for fact in facts if fact[0] == question.name_of(gold))
    labels = Labels((step.answer,), own, (gold,), 1, by_paragraph=question.labels.by_paragraph)
    return replace(question, text=step.question, reworded=None, labels=labels)


def _quoted_step(question: Question, step: Hop) -> Question | None:
    """Its evidence is the quotation that has its answer."""
    assert question.labels is not None
    for index, start, end in question.labels.quoted:
        if find_words(step.answer, question.paragraphs[index].text[start:end]):
            labels = Labels((step.answer,), None, (index,), 1, quoted=((index, start, end),))
            return replace(question, text=step.question, reworded=None, labels=labels)
    return None


def _each(step: Callable[[Question, Random], Question | None]) -> Step:
    return lambda questions, randoms: list(map(step, questions, randoms))


class Deriver:
    """`shares` gives, for each kind, the probability that a record to which it applies yields one.

    A kind is one step, or several with spaces between. Kinds that open with the same step take the
    same records, as far as their shares go. `steps` adds to those of this module.
    """

    def __init__(
        self, shares: Mapping[str, float], steps: Mapping[str, Step] | None = None
    ) -> None:
        self._names: list[str] = []
        self._steps: dict[str, Step] = {
            "answer_removed": _each(lambda question, _: answer_removed(question)),
            "sentence_removed": _each(lambda question, _: sentence_removed(question)),
            "hop_removed": _each(hop_removed),
            "name_changed": _each(lambda old, random: name_changed(old, random, self._names)),
            "one_hop": _each(one_hop),
            "lower_case": _each(lambda question, _: lower_case(question)),
            "untitled": _each(lambda question, _: untitled(question)),
            **(steps or {}),
        }
        for kind, share in shares.items():
            if unknown := set(kind.split(" ")) - self._steps.keys():
                known = ", ".join(self._steps)
                raise InputError(f"There is no {min(unknown)!r} to derive; try {known}.")
            if not 0 <= share <= 1:
                raise InputError(f"The share of {kind} must be between 0 and 1, not {share}.")
        self._shares = shares

    def variants(self, questions: Sequence[Question], seed: int = 0) -> list[Question]:
        """A changed name is a subject of one of these questions, or of those given before."""
        self._names += [name for question in questions for name in subjects_of(question)]
        return [new for kind in self._shares for new in self._of_kind(kind, questions, seed)]

    def _of_kind(self, kind: str, questions: Sequence[Question], seed: int) -> list[Question]:
        steps, share = kind.split(" "), self._shares[kind]
        found = [q for q in questions if Random(f"{seed} {steps[0]} {q.id}").random() < share]
        for step in steps:
            randoms = [Random(f"{step} {seed} {question.id}") for question in found]
            found = list(filter(None, self._steps[step](found, randoms))) if found else []
        return [replace(question, id=f"{question.id} {kind}") for question in found]
