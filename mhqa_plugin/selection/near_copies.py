"""Finds paragraphs that repeat another's words, as overlapping chunks of one document do."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

from more_itertools import sliding_window

from mhqa_plugin.corpus.text import content_words, folded, stems, words
from mhqa_plugin.records import Question
from mhqa_plugin.selection.selector import Selection, distinct_paragraphs

# Sentences are compared only where this share of a paragraph's runs of five words is in another.
_SHARE, _RUN = 0.05, 5
_MOST_SENTENCES = 200
_MOST_READ = 2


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
    asked = set(stems(words(question.text)))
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
