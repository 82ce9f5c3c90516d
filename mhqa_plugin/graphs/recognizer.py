"""Finds entities: by rule, with spaCy, or as names that are known beforehand, such as titles."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from allennlp.common import Registrable
from allennlp.common.checks import ConfigurationError

from mhqa_plugin.corpus.text import STOP_WORDS, WORD, folded, words
from mhqa_plugin.storage.bundle import bundled
from mhqa_plugin.storage.checksums import sha256_of_files

_WORD = re.compile(rf"(?P<word>{WORD.pattern}(?:[-&'’](?!s\b){WORD.pattern})*)")
# Outside a name, these change nothing, and the pattern passes them faster than the loop would.
_AFTER_SMALL_WORDS = re.compile(rf"\W*+(?:[a-z]++ \W*+)*+{_WORD.pattern}")
_YEAR = re.compile(r"(?:1\d|20)\d\d")
_CONNECTORS = {"of", "the", "de", "del", "der", "di", "du", "la", "le", "van", "von"}
# A longer title is no name that a text would repeat, and each try at it costs its length.
_MOST_WORDS = 64
# With so few names, most texts are ruled out at a glance.
_FEW = 10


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


@EntityRecognizer.register("spacy")
class SpacyRecognizer(EntityRecognizer):
    """Registered as `spacy`. The pipeline, a package name or a folder, travels in the archive.

    `labels` keeps only those entity types.
    """

    def __init__(
        self,
        model: str = "en_core_web_sm",
        labels: list[str] | None = None,
        serialization_dir: str | None = None,
    ) -> None:
        import spacy

        def write(folder: Path) -> None:
            unused = ["tagger", "parser", "senter", "attribute_ruler", "lemmatizer"]
            try:
                pipeline = spacy.load(model, exclude=unused)
            except OSError as error:
                raise ConfigurationError(
                    f"The spaCy model {model} is not installed. Run `python -m spacy download "
                    f'{model}`, or set the reader\'s recognizer to "rules".'
                ) from error
            # Where the entity model has its own encoder, the shared one only doubles the time.
            for name, pipe in pipeline.pipeline:
                if isinstance(pipe, spacy.pipeline.Tok2Vec) and not pipe.listening_components:
                    pipeline.remove_pipe(name)
            pipeline.to_disk(folder)

        with bundled(serialization_dir, "spacy", model, write) as folder:
            self._pipeline = spacy.load(folder)
            self._checksum = sha256_of_files(folder.rglob("*"))
        self._labels, self._version = labels, spacy.__version__

    @property
    def cache_key(self) -> object:
        return self._version, self._checksum, self._labels

    def find(self, texts: Sequence[str]) -> list[list[Mention]]:
        return [
            [
                Mention(entity.start_char, entity.end_char, key)
                for entity in document.ents
                if (key := entity_key(entity.text))
                and (self._labels is None or entity.label_ in self._labels)
            ]
            for document in self._pipeline.pipe(texts)
        ]


class NameMatcher:
    """Matches entity keys without regard to case, on word boundaries, longest first."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._by_first_word: dict[str, list[list[str]]] = defaultdict(list)
        for parts in sorted((key.split() for key in set(keys)), key=len, reverse=True):
            if 0 < len(parts) <= _MOST_WORDS:
                self._by_first_word[parts[0]].append(parts)

    def find(self, text: str) -> list[Mention]:
        small = folded(text)
        if len(self._by_first_word) < _FEW and not any(
            map(small.__contains__, self._by_first_word)
        ):
            return []
        # Folded word by word, since folding can change a text's length.
        spans = [match.span() for match in WORD.finditer(text)]
        words = [folded(text[start:end]) for start, end in spans]
        mentions: list[Mention] = []
        free = 0
        for index, word in enumerate(words):
            for parts in self._by_first_word.get(word, ()) if index >= free else ():
                if words[index : index + len(parts)] != parts:
                    continue
                start, end = spans[index][0], spans[index + len(parts) - 1][1]
                # The novel "It" is not mentioned by every pronoun.
                if len(parts) > 1 or word not in STOP_WORDS or text[start:end].isupper():
                    mentions.append(Mention(start, end, " ".join(parts)))
                    free = index + len(parts)
                    break
        return mentions


def merge_mentions(names: list[Mention], recognised: list[Mention]) -> list[Mention]:
    """All the names, and the recognised mentions that do not lie inside one."""
    covered = {offset: name for name in names for offset in range(name.start, name.end)}
    extra = [
        mention
        for mention in recognised
        if (name := covered.get(mention.end - 1)) is None
        or (mention.start < name.start and mention.key != name.key)
    ]
    return sorted(names + extra)
