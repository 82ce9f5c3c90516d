"""What the wording of an English question says of its answer."""

import re

from mhqa_plugin.corpus.sentences import sentence_ends
from mhqa_plugin.corpus.text import content_words, stems_of, words

_AUXILIARY = (
    r"(?:am|is|are|was|were|do|does|did|has|have|had|can|could|will|would|shall|should|may|might"
    r"|must|cannot|(?:won|isn|aren|wasn|weren|don|doesn|didn|hasn|haven|couldn|wouldn|shouldn) t)"
)
_ASKING = r"(?:what|which|who|whom|whose|when|where|why|how)"
_PREPOSITION = r"(?:in|on|at|of|for|by|to|with|from|under|during|since|until|about|and|so|but)"
_RANKING = (
    r"(?:first|last|earlier|later|older|younger|newer|larger|smaller|bigger|longer|shorter|taller"
    r"|higher|lower|further|farther|closer|more|most|less|fewer)"
)
_ORDER = r"(?:please )?(?:name|list|give|state|identify|find|describe|explain|tell|show)\b"

_VERB_FIRST = re.compile(rf"{_AUXILIARY}\b")
_ASKS_FIRST = re.compile(
    rf"(?:{_PREPOSITION} )?"
    rf"(?:(?:what|which|who|whom|whose|why|how)\b|(?:when|where) {_AUXILIARY}\b)"
)
# Where such a word cannot be the `who` of "the man who".
_ASKS_LATER = re.compile(
    rf"\b(?:what|how)\b|\b(?:{_PREPOSITION}|{_AUXILIARY}) (?:which|whom)\b|\b{_ASKING}(?: \w+)?$"
)
_SAYS_YES_OR_NO = re.compile(r"\b(?:yes or no|yes no|true or false|true false)\b")
# "Do you know who..." and "Tell me the year..." ask for more than a yes.
_REQUEST = re.compile(
    rf"{_ORDER}|{_AUXILIARY} (?:you|anyone|anybody|someone|somebody) "
    rf"(?:{_ORDER}|(?:\w+ ){{0,3}}(?:know|remember|recall|say|check) {_ASKING}\b)"
)
_COURTESIES = frozenset(
    "help know please thanks idea ideas anyone anybody someone tell me thoughts clue".split()  # noqa: SIM905
)
_MOST_SENTENCES, _LONG, _MOST_KEYWORDS = 3, 150, 5
_POINTING_BACK = re.compile(r"(?i)\b(?:its?|the(?:y|m|ir|re|se)|this|those|s?he|him|her|his)\b")
_COMMON = stems_of("I me my our us get need want know much long many work")


def asking_part(question: str) -> tuple[int, int]:
    """The last sentence with a question mark, or else the last, passing over "Can you help?"."""
    ends = sentence_ends(question) or (len(question),)
    spans = list(zip((0, *ends), ends, strict=False))[::-1]

    def priority(span: tuple[int, int]) -> tuple[bool, bool]:
        sentence = question[span[0] : span[1]]
        found = content_words(sentence)
        return not (found and found <= _COURTESIES), "?" in sentence

    return max(spans, key=priority)


def without_background(question: str) -> str:
    """Of more than three sentences, the one that asks and at most two that bear on it.

    Those share a word with it, or stand just before it if it cannot stand alone.
    """
    ends = sentence_ends(question) if len(question) > _LONG else ()
    if len(ends) <= _MOST_SENTENCES:
        return question
    start, end = asking_part(question)
    asked, spans = question[start:end], list(zip((0, *ends), ends, strict=False))
    stems = stems_of(asked) - _COMMON
    leans = len(stems) < 2 or bool(_POINTING_BACK.search(asked))

    def bearing(span: tuple[int, int]) -> int:
        return len(stems & stems_of(question[slice(*span)])) + 2 * (leans and span[1] == start)

    others = sorted(
        (span for span in reversed(spans) if span[0] != start), key=bearing, reverse=True
    )
    kept = [span for span in others[: _MOST_SENTENCES - 1] if bearing(span)]
    return " ".join(question[slice(*span)].strip() for span in sorted([*kept, (start, end)]))


def takes_yes_or_no(question: str) -> bool:
    """False only where the wording asks for something else, so also True in other languages."""
    start, end = asking_part(question)
    part, whole = question[start:end].strip(), " ".join(words(question))
    clauses = [" ".join(words(clause)) for clause in re.split("[,;:]", part)]
    asked = " ".join(filter(None, clauses))
    if _SAYS_YES_OR_NO.search(whole):
        return True
    if _ASKS_FIRST.match(clauses[0]):
        return False
    if _REQUEST.match(asked):
        return bool(re.search(r"\b(?:if|whether)\b", asked))
    if _VERB_FIRST.match(asked):
        # "Will Smith starred in what?" only seems to open with a verb.
        is_name = re.match(r"(?:Will|May) [A-Z]", part) and _ASKS_LATER.search(asked)
        return not (is_name or _is_choice(part))
    # "When it closed, was the mill old?"
    if any(map(_VERB_FIRST.match, clauses)):
        return not _ASKS_LATER.search(asked)
    # A mark inside a title may have cut off the start: "Who directed Help! The Movie?"
    if _ASKS_FIRST.match(whole) or re.search(r"\b(?:as|by|of|named|called)$", asked):
        return False
    # In "A, who sings, and B are both Danish?" it only describes.
    compares = re.search(r"\b(?:both|same)\b(.*)", asked)
    if compares and not re.search(r"\b(?:what|how)\b", asked):
        asked = compares[1]
    return not re.search(rf"\b{_ASKING}\b", asked)


def is_keywords(question: str) -> bool:
    """As typed into a search box: a few words, with none that asks and no verb such as "is"."""
    found = " ".join(words(question))
    has_grammar = re.search(rf"\b(?:{_AUXILIARY}|{_ASKING}|both|same)\b|^{_ORDER}", found)
    return 0 < len(found.split()) <= _MOST_KEYWORDS and "?" not in question and not has_grammar


def _is_choice(asked: str) -> bool:
    """As in "Is Alder or Birch older?", and not "Is Ada 18 or older?". Capitals mark titles."""
    asked = re.sub(rf"\bor {_RANKING}\b", "", asked)
    if re.search(r"\b(?:either|than|both|not)\b", asked):
        return False
    return bool(re.search(r"\bor\b", asked) and re.search(rf"\b{_RANKING}\b", asked))
