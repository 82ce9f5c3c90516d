"""Finds names that are known beforehand: titles, candidates, the subject of a query."""

from collections import defaultdict
from collections.abc import Iterable

from mhqa_plugin.corpus.text import STOP_WORDS, WORD, folded
from mhqa_plugin.graphs.recognizer import Mention

# A longer title is no name that a text would repeat, and each try at it costs its length.
_MOST_WORDS = 64
# With so few names, most texts are ruled out at a glance.
_FEW = 10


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
