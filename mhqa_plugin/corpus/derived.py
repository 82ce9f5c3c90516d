"""Makes further training records from labelled ones. Each gives None where it does not apply."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from random import Random

from mhqa_plugin.corpus.matching import find_answer
from mhqa_plugin.corpus.question import Labels, Question
from mhqa_plugin.corpus.text import bare_title, content_words
from mhqa_plugin.errors import InputError

UNANSWERABLE = Labels(answers=())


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
    return replace(
        question,
        paragraphs=tuple(compress(question.paragraphs, stays)),
        retrieved=question.retrieved and tuple(compress(question.retrieved, stays)),
        labels=UNANSWERABLE,
    )


def answer_removed(question: Question) -> Question | None:
    """Without every paragraph that holds the answer, which is not yes or no."""
    answers = question.labels.answers if question.labels else ()
    if not answers or answers[0].strip(" .").lower() in ("yes", "no"):
        return None
    return _without(question, _holders(question, answers))


def hop_removed(question: Question, random: Random) -> Question | None:
    """Without one gold paragraph and its copies."""
    if not (question.labels and question.labels.gold):
        return None
    text = question.paragraphs[random.choice(question.labels.gold)].text
    return _without(question, [i for i, p in enumerate(question.paragraphs) if p.text == text])


def name_changed(question: Question, random: Random, names: Sequence[str]) -> Question | None:
    """Asks about one of `names`, which no paragraph has, in place of a gold paragraph's subject."""
    gold = question.labels.gold if question.labels else ()
    titles = [bare_title(question.paragraphs[index].title or "") for index in gold]
    matches = [match for title in titles for match in find_answer(title, question.text)]
    text = question.text
    spans = [
        (start, end)
        for start, end in (match.span() for match in matches)
        if not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())
    ]
    if not (spans and names) or _holders(question, [name := random.choice(names)]):
        return None
    start, end = random.choice(spans)
    return replace(question, text=text[:start] + name + text[end:], labels=UNANSWERABLE)


def one_hop(question: Question, random: Random) -> Question | None:
    """One of the question's steps, among the same paragraphs."""
    if not (question.labels and question.labels.steps):
        return None
    step = random.choice(question.labels.steps)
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
    return replace(question, text=step.question, labels=labels)


class Deriver:
    """`shares` gives, for each kind, the chance that a record to which it applies yields one."""

    def __init__(self, shares: Mapping[str, float]) -> None:
        self._names: list[str] = []
        self._kinds: dict[str, Callable[[Question, Random], Question | None]] = {
            "answer_removed": lambda question, _: answer_removed(question),
            "hop_removed": hop_removed,
            "name_changed": lambda question, random: name_changed(question, random, self._names),
            "one_hop": one_hop,
        }
        for kind, share in shares.items():
            if kind not in self._kinds:
                raise InputError(f"There is no {kind!r} to derive; try {', '.join(self._kinds)}.")
            if not 0 <= share <= 1:
                raise InputError(f"The share of {kind} must be between 0 and 1, not {share}.")
        self._shares = shares

    def variants(self, question: Question, seed: int) -> Iterator[Question]:
        """A changed name is a subject of one of the questions that came before."""
        for kind, share in self._shares.items():
            random = Random(f"{seed} {kind} {question.id}")
            if random.random() < share and (variant := self._kinds[kind](question, random)):
                yield replace(variant, id=f"{question.id} {kind}")
        for index in question.labels.gold if question.labels else ():
            if title := question.paragraphs[index].title:
                self._names.append(bare_title(title))
