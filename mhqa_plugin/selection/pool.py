"""A question's paragraphs as words, narrowed to a number whose pairs can all be scored."""

import html
import math
from collections import Counter
from functools import cached_property
from itertools import chain, pairwise

from mhqa_plugin.corpus.text import bare_title, stems, unbroken, words
from mhqa_plugin.records import Paragraph, Question
from mhqa_plugin.selection.near_copies import near_copies
from mhqa_plugin.selection.selector import distinct_paragraphs

# Beyond this many paragraphs, half of the places go to those that match the question best, and
# half to those that they lead to.
POOL_SIZE = 32
_LEADERS = 4


class Bag:
    """The words of one paragraph."""

    def __init__(self, index: int, paragraph: Paragraph) -> None:
        self.index = index
        self.text, _ = unbroken(paragraph.text)
        title = html.unescape(paragraph.title or "")
        self.title_words = words(bare_title(title))
        self.full_title_words = words(title)
        self.body = words(paragraph.text)
        self.stems = set(stems({*self.full_title_words, *self.body}))
        # Padded with spaces, so that `in` matches whole words.
        self.title_phrase = f" {' '.join(self.title_words)} " if self.title_words else None

    @cached_property
    def phrase(self) -> str:
        return f" {' '.join(self.body)} "

    @cached_property
    def bigrams(self) -> set[tuple[str, str]]:
        return set(pairwise(self.full_title_words + self.body))

    def is_named_in(self, phrase: str) -> bool:
        return self.title_phrase is not None and self.title_phrase in phrase


def inverse_frequencies(bags: list[Bag]) -> dict[str, float]:
    counts = Counter(chain.from_iterable(bag.stems for bag in bags))
    by_count = [math.log((len(bags) + 1) / (count + 0.5)) for count in range(len(bags) + 1)]
    return {stem: by_count[count] for stem, count in counts.items()}


def narrowed_pool(question: Question) -> list[Bag]:
    """At most POOL_SIZE paragraphs and no near copies, in time linear in their number."""
    copies = near_copies(question)
    indices = (index for index in distinct_paragraphs(question) if index not in copies)
    bags = [Bag(index, question.paragraphs[index]) for index in indices]
    if len(bags) <= POOL_SIZE:
        return bags
    idf = inverse_frequencies(bags)
    asked_words = words(question.text)
    asked, phrase = set(stems(asked_words)), f" {' '.join(asked_words)} "

    def weight(found: set[str]) -> float:
        return math.fsum(idf[stem] for stem in found)

    def match(bag: Bag) -> float:
        named = weight(set(stems(bag.title_words))) if bag.is_named_in(phrase) else 0.0
        return weight(asked & bag.stems) + named

    ranked = sorted(bags, key=match, reverse=True)
    kept, rest = ranked[: POOL_SIZE // 2], ranked[POOL_SIZE // 2 :]

    def link(bag: Bag) -> tuple[bool, float]:
        """The second hop shares few words with the question: look for it from the first."""
        linked = any(bag.is_named_in(leader.phrase) for leader in kept[:_LEADERS])
        opening = set(stems(bag.full_title_words + bag.body[:5]))
        shared = max(weight(opening & leader.stems) for leader in kept[:_LEADERS])
        return linked, shared + weight(asked & bag.stems)

    kept = kept + sorted(rest, key=link, reverse=True)[: POOL_SIZE - len(kept)]
    return sorted(kept, key=lambda bag: bag.index)
