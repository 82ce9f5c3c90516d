"""A question's terms, in the spellings that a corpus has."""

from collections.abc import Iterator
from itertools import pairwise

from mhqa_plugin.corpus.index.index import Index
from mhqa_plugin.corpus.index.terms import own_terms, terms_of, words_of
from mhqa_plugin.corpus.text import STOP_WORDS, unbroken

MOST_TERMS = 64
_LONGEST_WORD = 30


def _as_two_words(index: Index, word: str) -> list[str]:
    """The terms of `sign off`, if the question has `signoff` and some passage has that."""
    for cut in range(2, min(len(word), _LONGEST_WORD) - 1):
        phrase = f"{word[:cut]} {word[cut:]}"
        if (terms := own_terms(phrase)) and all(map(index.frequency, terms)):
            found = index.search({}, 10, required=terms)
            if any(f" {phrase}" in f" {' '.join(words_of(e.passage.text))}" for e, _ in found):
                return terms
    return []


def _of_token(index: Index, token: str) -> list[str]:
    """Its own spelling gives way only to another that the corpus has."""
    own = own_terms(token)
    others = [term for term in terms_of(token)[len(own) :] if index.frequency(term)]
    if len(own) == 1 and not (others or index.frequency(own[0])):
        others = _as_two_words(index, "".join(words_of(token)))
    return [*filter(index.frequency, own), *others] if others else own


def _as_one_word(index: Index, words: list[str]) -> Iterator[str]:
    """`signoff` for `sign off`, unless the corpus far more often has the two words."""
    for pair in pairwise(words):
        if pair[0] not in STOP_WORDS and pair[0].isalpha() and len(pair[1]) > 1:
            apart = min(map(index.frequency, own_terms(" ".join(pair))), default=0)
            yield from (
                term for term in own_terms("".join(pair)) if 3 * index.frequency(term) > apart
            )


def question_terms(index: Index, question: str) -> list[str]:
    """Of a very long question, the rarest."""
    terms = list(dict.fromkeys(own_terms(question)))
    if len(terms) > MOST_TERMS:
        return sorted(terms, key=index.frequency)[:MOST_TERMS]
    tokens = dict.fromkeys(unbroken(question)[0].split())
    spelled = [term for token in tokens for term in _of_token(index, token)]
    return list(dict.fromkeys([*spelled, *_as_one_word(index, words_of(question))]))[:MOST_TERMS]
