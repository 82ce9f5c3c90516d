"""Splits plain text into sentences that tile it, white space included."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any

from mhqa_plugin.corpus.text import plain_spaces

# spaCy's tokenizer is quadratic in the length of a run of symbols.
_LONG_RUN = re.compile(r"\S{200,}")
_OPENING_QUOTE = re.compile(r" [\"“‘'(\[]+$")
# Before a blank line or an item of a list. A lone line break may be a wrapped line.
_BLOCK_END = re.compile(r"\n(?=[^\S\n]{0,20}(?:\n|(?:[-*•]|\d{1,3}[.)])\s))")
# A longer sentence is split at its line breaks, or else at a space, so that none of it is lost.
_LONGEST = 1000


@cache
def _sentencizer() -> Any:
    import spacy

    pipeline = spacy.blank("en")
    pipeline.add_pipe("sentencizer")
    return pipeline


def _spacy_ends(text: str) -> Iterator[int]:
    tame = _LONG_RUN.sub(lambda run: "x" * len(run[0]), plain_spaces(text))
    for sentence in _sentencizer()(tame).sents:
        end = sentence.end_char
        # The sentencizer leaves the next sentence's opening quote or bracket behind.
        opening = _OPENING_QUOTE.search(tame[max(end - 4, 0) : end])
        yield end - len(opening[0]) if opening and tame[end : end + 1].strip() else end


def _cuts_of_long_sentence(text: str, start: int, end: int) -> Iterator[int]:
    for line in re.finditer(r"[^\n]+", text[start:end]):
        plain, place = plain_spaces(line[0]), 0
        while len(plain) - place > _LONGEST:
            space = plain.rfind(" ", place + _LONGEST // 2, place + _LONGEST)
            place = space if space > 0 else place + _LONGEST
            yield start + line.start() + place
        yield start + line.end()


def sentence_ends(text: str) -> tuple[int, ...]:
    cuts = {0, len(text), *_spacy_ends(text), *(end.start() for end in _BLOCK_END.finditer(text))}
    for start, end in pairwise(sorted(cuts)):
        if end - start > _LONGEST:
            cuts.update(_cuts_of_long_sentence(text, start, end))
    ends = [end for start, end in pairwise(sorted(cuts)) if text[start:end].strip()]
    return (*ends[:-1], len(text)) if ends else ()
