"""Ranks down a document that calls itself superseded, deprecated, archived or a draft."""

import re
from collections.abc import Mapping

from mhqa_plugin.corpus.index.index import Entry, Index
from mhqa_plugin.corpus.text import words
from mhqa_plugin.retrieval.retriever import Hit

_STATE = r"(?:superseded|deprecated|archived|obsolete|outdated|withdrawn|retired|draft)"
_IN_FIELD = re.compile(rf"{_STATE}\b", re.IGNORECASE)
_STATE_FIELDS = {"status", "state", "stage", "lifecycle", "tags"}
_IN_PATH = re.compile(
    rf"(?:^|/)_?(?:archives?|old|drafts|{_STATE})/|[-_ .(\[](?:old|{_STATE})[)\]]?$", re.IGNORECASE
)
# In a title it must stand apart, or "Draft a contract" would count.
_IN_TITLE = re.compile(
    rf"(?i:[(\[]{_STATE}\b|[-–—:] {_STATE}$|^{_STATE} ?[-–—:])|\b{_STATE.upper()}\b"
)
_IN_OPENING = re.compile(
    rf"\bthis (?:\w+ ){{0,2}}(?:page|document|policy|guide|version|procedure|article|handbook|file)"
    rf" (?:is|was|has been) (?:now |still |only )?(?:an? )?"
    rf"(?:{_STATE}|replaced by|no longer (?:in|valid|current|maintained))"
    rf"|^\W*(?:status\W+)?{_STATE}\W*(?:$|[-–—:.] |by\b)",
    re.IGNORECASE | re.MULTILINE,
)
_OPENING = 400
# A rival has this share of an outdated passage's relevance, which then keeps this of its chance.
_RIVAL, _OUTDATED = 0.2, 0.4
_OF_THE_PAST = {"old", "older", "previous", "previously", "former", "formerly", "archive"}


def is_outdated(index: Index, entry: Entry) -> bool:
    passage = entry.passage
    for key, value in passage.fields.items():
        is_flag = _IN_FIELD.match(key.replace("_", " ")) and str(value).lower() not in (
            "false",
            "no",
            "",
            "none",
            "0",
        )
        values = value if isinstance(value, list) else [value]
        if is_flag or (
            key.lower() in _STATE_FIELDS and any(_IN_FIELD.match(str(v)) for v in values)
        ):
            return True
    if passage.record is not None:
        return False
    return (
        all(map(_IN_PATH.search, index.paths_of(entry.file_key)))
        or any(map(_IN_TITLE.search, [passage.title or "", *passage.headings]))
        or bool(_IN_OPENING.search(index.get(f"{entry.file_key}:0").passage.text[:_OPENING]))
    )


def _asks_for_outdated(question: str, index: Index, entry: Entry) -> bool:
    """Whether the question speaks of the past or of drafts, or names this document's year."""
    asked = set(words(question))
    named = words(" ".join([entry.passage.title or "", *index.paths_of(entry.file_key)]))
    has_year = any(word in asked and re.fullmatch(r"(?:19|20)\d\d", word) for word in named)
    return has_year or not _OF_THE_PAST.isdisjoint(asked) or any(map(_IN_FIELD.match, asked))


def current_first(
    index: Index, question: str, hits: list[Hit], relevance: Mapping[str, float]
) -> list[Hit]:
    """An outdated passage gives way to a current one that may answer in its place, if there is one.

    That one stands under the same title and headings, or is nearly as relevant.
    """
    entries = {hit.id: index.get(hit.id) for hit in hits}
    old = {
        own
        for own, entry in entries.items()
        if is_outdated(index, entry) and not _asks_for_outdated(question, index, entry)
    }

    def is_alike(own: str, other: str) -> bool:
        first, second = (
            words(" ".join(entries[key].passage.headings[-1:])) for key in (own, other)
        )
        is_relevant = relevance.get(other, 0) > _RIVAL * relevance.get(own, 1)
        return is_relevant or (bool(first) and first == second)

    changed = {hit.id: hit for hit in hits}
    for hit in (hit for hit in hits if hit.id in old):
        if rival := next((o for o in hits if o.id not in old and is_alike(hit.id, o.id)), None):
            changed[rival.id] = rival._replace(chance=max(changed[rival.id].chance, hit.chance))
            changed[hit.id] = hit._replace(chance=_OUTDATED * hit.chance, is_outdated=True)
    return sorted(changed.values(), key=lambda hit: -hit.chance)
