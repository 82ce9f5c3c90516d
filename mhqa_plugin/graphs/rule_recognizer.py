"""Entities without a model."""

import re
from collections.abc import Sequence

from mhqa_plugin.corpus.text import STOP_WORDS, WORD
from mhqa_plugin.graphs.recognizer import EntityRecognizer, Mention, entity_key

_WORD = re.compile(rf"{WORD.pattern}(?:[-&'’](?!s\b){WORD.pattern})*")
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
    for match in _WORD.finditer(text):
        word = match[0]
        if in_name:
            gap = text[previous_end : match.start()].strip()
            in_name = gap in ("", "&") or (gap == "." and len(previous) <= 2)
        if word[0].isupper() and in_name:
            spans[-1] = (spans[-1][0], match.end())
        elif word[0].isupper() and (word.lower() not in STOP_WORDS or word[1:].isupper()):
            spans.append(match.span())
            in_name = True
        elif word not in _CONNECTORS:
            in_name = False
            if len(word) == 4 and _YEAR.fullmatch(word):
                spans.append(match.span())
        previous, previous_end = word, match.end()
    return spans
