"""Entities without a model."""

import re
from collections.abc import Sequence

from mhqa_plugin.corpus.text import STOP_WORDS, WORD
from mhqa_plugin.graphs.recognizer import EntityRecognizer, Mention, entity_key

_WORD = re.compile(rf"(?P<word>{WORD.pattern}(?:[-&'’](?!s\b){WORD.pattern})*)")
# Outside a name, these change nothing, and the pattern passes them faster than the loop would.
_AFTER_SMALL_WORDS = re.compile(rf"\W*+(?:[a-z]++ \W*+)*+{_WORD.pattern}")
_YEAR = re.compile(r"(?:1\d|20)\d\d")
_CONNECTORS = {"of", "the", "de", "del", "der", "di", "du", "la", "le", "van", "von"}


@EntityRecognizer.register("rules")
class RuleRecognizer(EntityRecognizer):
    """Runs of capitalised words, and years. Registered as `rules`."""

    def find(self, texts: Sequence[str]) -> list[list[Mention]]:
        return [
            [Mention(start, end, entity_key(text[start:end])) for start, end in _spans(text)]
            for text in texts
        ]


def _spans(text: str) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    in_name, previous, previous_end = False, "", 0
    while match := (_WORD.search if in_name else _AFTER_SMALL_WORDS.match)(text, previous_end):
        word, (start, end) = match["word"], match.span("word")
        if in_name:
            gap = text[previous_end:start].strip()
            in_name = gap in ("", "&") or (gap == "." and len(previous) <= 2)
        if word[0].isupper() and in_name:
            spans[-1] = (spans[-1][0], end)
        elif word[0].isupper() and (word.lower() not in STOP_WORDS or word[1:].isupper()):
            spans.append((start, end))
            in_name = True
        elif word not in _CONNECTORS:
            in_name = False
            if len(word) == 4 and _YEAR.fullmatch(word):
                spans.append((start, end))
        previous, previous_end = word, end
    return spans
