"""A question's paragraphs as words, without near copies, few enough to score all pairs."""

import html
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain, pairwise

from more_itertools import sliding_window

from mhqa_plugin.corpus.text import bare_title, content_words, folded, stems, unbroken, words
from mhqa_plugin.records import Paragraph, Question
from mhqa_plugin.selection.selector import Selection, distinct_paragraphs

# Beyond this many paragraphs, half of the places go to those that match the question best, and
# half to those that they lead to.
POOL_SIZE = 32
_LEADERS = 4
# Sentences are compared only where this share of a paragraph's runs of five words is in another.
_SHARE, _RUN = 0.05, 5
_MOST_SENTENCES = 200
_MOST_READ = 2


class BagOfWords:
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


def inverse_frequencies(bags: list[BagOfWords]) -> dict[str, float]:
    counts = Counter(chain.from_iterable(bag.stems for bag in bags))
    by_count = [math.log((len(bags) + 1) / (count + 0.5)) for count in range(len(bags) + 1)]
    return {stem: by_count[count] for stem, count in counts.items()}


def narrowed_pool(question: Question) -> list[BagOfWords]:
    """At most POOL_SIZE paragraphs and no near copies, in time linear in their number."""
    copies = near_copies(question)
    indices = (index for index in distinct_paragraphs(question) if index not in copies)
    bags = [BagOfWords(index, question.paragraphs[index]) for index in indices]
    if len(bags) <= POOL_SIZE:
        return bags
    idf = inverse_frequencies(bags)
    asked_words = words(question.wording)
    asked, phrase = set(stems(asked_words)), f" {' '.join(asked_words)} "

    def weight(found: set[str]) -> float:
        return math.fsum(idf[stem] for stem in found)

    def match(bag: BagOfWords) -> float:
        named = weight(set(stems(bag.title_words))) if bag.is_named_in(phrase) else 0.0
        return weight(asked & bag.stems) + named

    ranked = sorted(bags, key=match, reverse=True)
    kept, rest = ranked[: POOL_SIZE // 2], ranked[POOL_SIZE // 2 :]

    def link(bag: BagOfWords) -> tuple[bool, float]:
        """The second hop shares few words with the question: look for it from the first."""
        linked = any(bag.is_named_in(leader.phrase) for leader in kept[:_LEADERS])
        opening = set(stems(bag.full_title_words + bag.body[:5]))
        shared = max(weight(opening & leader.stems) for leader in kept[:_LEADERS])
        return linked, shared + weight(asked & bag.stems)

    kept = kept + sorted(rest, key=link, reverse=True)[: POOL_SIZE - len(kept)]
    return sorted(kept, key=lambda bag: bag.index)


def _without_own_subject(question: Question, indices: Sequence[int]) -> list[int]:
    """Articles on two subjects are no copies, however alike. A chunk's title is not its subject."""
    titles = Counter(question.paragraphs[index].title for index in indices)

    def has_subject(title: str | None, text: str) -> bool:
        if not title or titles[title] > 1:
            return False
        small = folded(text)
        return any(word in small for word in content_words(title) if not word.isdecimal())

    paragraphs = question.paragraphs
    return [i for i in indices if not has_subject(paragraphs[i].title, paragraphs[i].text)]


# Asked for once to narrow a question's pool, and again to complete its selection.
@lru_cache(maxsize=1)
def near_copies(question: Question) -> Mapping[int, int]:
    """Maps each near copy to its original, whose sentences it repeats, and which has all that it
    has of the question. Paragraphs that only follow one template are no copies."""
    indices = _without_own_subject(question, distinct_paragraphs(question))
    if len(indices) < 2:
        return {}
    asked = set(stems(words(question.wording)))
    bodies = {index: words(question.paragraphs[index].text) for index in indices}
    matched = {
        index: asked.intersection(stems(words(question.paragraphs[index].title or "") + body))
        for index, body in bodies.items()
    }
    # A shared footer is no hop: what is repeated must say much of what the best match says.
    least = max(2, max(map(len, matched.values())) / 2)

    def repeats(copy: int, original: int) -> bool:
        whole = f" {' '.join(bodies[original])} "
        sentences = [words(text) for text in question.paragraphs[copy].sentences[:_MOST_SENTENCES]]
        shared = [word for part in sentences if f" {' '.join(part)} " in whole for word in part]
        return matched[copy] <= matched[original] and (
            len(shared) == len(bodies[copy]) or len(asked.intersection(stems(shared))) >= least
        )

    copies: dict[int, int] = {}
    holders: dict[tuple[str, ...], int] = {}
    for index in sorted(indices, key=lambda i: (-len(matched[i]), -len(bodies[i]), bodies[i])):
        runs = list(sliding_window(bodies[index], _RUN))
        likely = Counter(holders[run] for run in runs if run in holders).most_common(1)
        if likely and likely[0][1] >= _SHARE * len(runs) and repeats(index, likely[0][0]):
            copies[index] = likely[0][0]
        else:
            holders.update({run: index for run in runs if run not in holders})
    return copies


def with_near_copies(question: Question, selection: Selection) -> Selection:
    """Also reads the chosen paragraphs' near copies that have words of their own. They use up no
    place, and the other copies end the ranking."""
    copies = near_copies(question)
    read = list(selection.read)
    for original in selection.read if copies else ():
        seen = content_words(question.paragraphs[original].text)
        own = {
            copy: content_words(question.paragraphs[copy].text)
            for copy in copies
            if copies[copy] == original
        }
        for _ in range(_MOST_READ):
            if (best := max(own, key=lambda c: len(own[c] - seen), default=None)) is None:
                break
            if not own[best] <= seen:
                read.append(best)
            seen |= own.pop(best)
    ranking = tuple(dict.fromkeys([*read, *selection.ranking, *copies]))
    # The evidence may now lie outside the chain.
    chain_length = selection.chain_length if len(read) == selection.num_read else 0
    return Selection(ranking, len(read), chain_length)
