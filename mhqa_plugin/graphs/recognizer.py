"""The interface of entity recognisers."""

from collections.abc import Sequence
from typing import NamedTuple

from allennlp.common import Registrable

from mhqa_plugin.corpus.text import words


class Mention(NamedTuple):
    """A character range. Mentions with one key are one entity."""

    start: int
    end: int
    key: str


def entity_key(text: str) -> str:
    """Ignores case, punctuation, a leading `the` and a possessive `'s`."""
    parts = words(text)
    if len(parts) > 1 and parts[0] == "the":
        parts.pop(0)
    if len(parts) > 1 and text.endswith(("'s", "’s")):
        parts.pop()
    return " ".join(parts)


class EntityRecognizer(Registrable):
    default_implementation = "rules"

    def find(self, texts: Sequence[str]) -> list[list[Mention]]:
        """The mentions in each text, from left to right."""
        raise NotImplementedError
