"""Text as models see it: plain white space, words and sentences."""

import re
from functools import cache
from typing import Any

_OTHER_SPACE = re.compile(r"[^\S ]")
WORD = re.compile(r"\w+")

STOP_WORDS = frozenset(
    """a about according after also although an and another any are as at be because been before
    being between born both but by can could did do does during each following for from had has
    have he her here him his how however i if in into is it its many more most much no not of on
    one only or other over she since so some such than that the their them then there these they
    this those though through to under until was we were what when where whether which while who
    whom whose why will with within would you s""".split()  # noqa: SIM905
)


def plain_spaces(text: str) -> str:
    """Turn every white-space character into a space, keeping all offsets.

    No model may tell U+00A0 from a space: in HotpotQA it occurs only in distractors.
    """
    return _OTHER_SPACE.sub(" ", text)


def words(text: str) -> list[str]:
    return WORD.findall(text.casefold())


def content_words(text: str) -> set[str]:
    return set(words(text)) - STOP_WORDS


def bare_title(title: str) -> str:
    """`Mercury (planet)` is mentioned as `Mercury`."""
    head, bracket, tail = plain_spaces(title).rstrip().rpartition("(")
    return head.rstrip() if bracket and head.strip() and tail.endswith(")") else title


@cache
def _sentencizer() -> Any:
    import spacy

    pipeline = spacy.blank("en")
    pipeline.add_pipe("sentencizer")
    return pipeline


# spaCy's tokenizer is quadratic in the length of a run of symbols.
_LONG_RUN = re.compile(r"\S{200,}")


def sentence_ends(text: str) -> tuple[int, ...]:
    """Split with spaCy's sentencizer. The sentences tile the text, white space included."""
    tame = _LONG_RUN.sub(lambda run: "x" * len(run[0]), plain_spaces(text))
    ends = [sentence.end_char for sentence in _sentencizer()(tame).sents if sentence.text.strip()]
    for index, end in enumerate(ends[:-1]):
        # The sentencizer leaves the next sentence's opening quote or bracket behind.
        if opening := re.search(r" [\"“‘'(\[]+$", tame[max(end - 4, 0) : end]):
            ends[index] = end - len(opening[0]) if tame[end] != " " else end
    return (*ends[:-1], len(text)) if ends else ()
