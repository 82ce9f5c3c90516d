"""A question's words and terms, in the spellings that a corpus has."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from string import ascii_lowercase

from mhqa_plugin.corpus.index.index import Index
from mhqa_plugin.corpus.index.terms import abbreviations, name_key, own_terms, terms_of, words_of
from mhqa_plugin.corpus.text import STOP_WORDS, unbroken

MOST_TERMS = 64
_LONGEST_WORD = 30
_VERSION = re.compile(r"\b([vV]\d+)(?:\.\d+)+")
_PLAIN_WORD = re.compile(r"(?<![\w./@#-])[A-Za-z]{2,30}(?![\w/@-]|\.\w)")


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


def _edits(word: str) -> Iterator[str]:
    """What one slip of the hand could have come from."""
    for cut in range(len(word) + 1):
        head, tail = word[:cut], word[cut:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        yield from (head + letter + rest for letter in ascii_lowercase for rest in (tail, tail[1:]))


def _corrected(index: Index, word: str, question: str, is_word: Callable[[str], bool]) -> str:
    """A spelling that some passage has. Of several, the one in the question's best passage."""
    lower = word.lower()
    if len(word) < 4 or is_word(lower) or any(map(index.frequency, _of_token(index, word))):
        return word
    edits = {
        edit: own_terms(edit) for edit in _edits(lower) if edit[:1] == lower[0] or len(word) > 5
    }
    if lower.rstrip("s") != lower and is_word(lower[:-1]):
        return word
    known = {edit: terms for edit, terms in edits.items() if terms and index.frequency(terms[0])}
    context, scored = dict.fromkeys(own_terms(question), 1.0), []
    for edit, terms in sorted(known.items()):
        found = index.search(context, 5, required=terms)
        scored += [
            (score, edit)
            for e, score in found
            if edit in words_of(f"{e.passage.title} {e.passage.text}")
        ]
    best = max(scored, default=(0, word))[1]
    return best.capitalize() if word.istitle() else best


def _expanded(index: Index, word: str, question: str) -> str:
    """`PTO` becomes `PTO (Paid Time Off)`, if a passage says that it is that."""
    if not (len(word) > 1 and (key := name_key(word)) and index.name_count(key)):
        return word
    for entry, _ in index.search({}, 5, name=key):
        for short, long in abbreviations(entry.passage.text):
            is_short = short == word or (len(word) > 2 and short.lower() == word)
            if is_short and long.lower() not in question.lower():
                return f"{word} ({long})"
    return word


def respelled(index: Index, question: str, is_word: Callable[[str], bool]) -> str:
    """With mistyped words put right. `is_word` knows the language, so `Oslo` is left alone."""
    question = _VERSION.sub(lambda m: m[0] if index.frequency(m[1].lower()) else m[0][1:], question)
    return _PLAIN_WORD.sub(
        lambda m: _corrected(index, m[0], question, is_word), question, MOST_TERMS
    )


def spelled_out(index: Index, question: str) -> str:
    return _PLAIN_WORD.sub(lambda match: _expanded(index, match[0], question), question, MOST_TERMS)
