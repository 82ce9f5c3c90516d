"""What the wording of an English question says of its answer."""

import re

from mhqa_plugin.corpus.sentences import sentence_ends
from mhqa_plugin.corpus.text import words

_AUXILIARY = (
    r"(?:am|is|are|was|were|do|does|did|has|have|had|can|could|will|would|shall|should|may|might"
    r"|must|cannot|won|isn|aren|wasn|weren|don|doesn|didn|hasn|haven|couldn|wouldn|shouldn)"
)
_ASKING = r"(?:what|which|who|whom|whose|when|where|why|how)"
_VERB_FIRST = re.compile(rf"{_AUXILIARY}\b")
_ASKS_FIRST = re.compile(
    rf"(?:\w+ )?(?:what|which|who|whom|whose|why|how)\b|(?:when|where) {_AUXILIARY}\b"
)
_RANKING = frozenset(
    """first last earlier later older younger newer larger smaller bigger longer shorter taller
    higher lower further farther closer more most less fewer""".split()  # noqa: SIM905
)
_FOR_YES_OR_NO = re.compile(r"\b(?:yes or no|yes no|true or false|true false|whether)\b")
# "Do you know who..." asks who.
_POLITE = re.compile(
    rf"{_AUXILIARY} (?:you|anyone|anybody|someone|somebody) (?:please )?"
    r"(?:(?:know|remember|recall|tell|say|explain|find out|check)(?: me| us)? |(?=name |list ))"
)
_ORDER = re.compile(r"(?:please )?(?:name|list|give|state|identify|find|describe|explain)\b")


def asking_part(question: str) -> tuple[int, int]:
    """The last sentence with a question mark or, if there is none, the last sentence."""
    ends = sentence_ends(question) or (len(question),)
    spans = list(zip((0, *ends), ends, strict=False))
    return next((s for s in reversed(spans) if "?" in question[s[0] : s[1]]), spans[-1])


def takes_yes_or_no(question: str) -> bool:
    """False only where the wording asks for something else, so also True in other languages."""
    start, end = asking_part(question)
    whole = " ".join(words(question))
    clauses = [" ".join(words(clause)) for clause in re.split("[,;:]", question[start:end])]
    asked = " ".join(filter(None, clauses))
    if _FOR_YES_OR_NO.search(whole):
        return True
    if polite := _POLITE.match(asked):
        return not (re.match(_ASKING, rest := asked[polite.end() :]) or _ORDER.match(rest))
    if _VERB_FIRST.match(asked):
        # "Will Smith starred in what?" only seems to open with a verb.
        is_name = re.match(r"(?:will|may|don|won|can|do) .*\b(?:what|which|whom)\b", asked)
        return not (is_name or _is_choice(question[start:end]))
    if _ORDER.match(asked) or _ASKS_FIRST.match(clauses[0]):
        return False
    # "When it closed, was the mill old?"
    for place, clause in enumerate(clauses):
        if _VERB_FIRST.match(clause):
            return not re.search(rf"\b{_ASKING}\b", " ".join(clauses[place:]))
    # A mark inside a title may have cut off the start: "Who directed Help! The Movie?"
    if _ASKS_FIRST.match(whole) or re.search(r"\b(?:as|by|of|named|called)$", asked):
        return False
    return not re.search(rf"\b{_ASKING}\b", asked) or _compares(asked)


def _is_choice(asked: str) -> bool:
    """As in "Is Alder or Birch older?". Words in capitals belong to titles."""
    small = set(re.findall(r"\b[a-z]+\b", asked))
    return (
        "or" in small and not small & {"either", "than", "both", "not"} and bool(small & _RANKING)
    )


def _compares(asked: str) -> bool:
    """A statement about two things, whose `who` or `which` only describes one of them."""
    open_ended = rf"\b(?:what|how)\b|\b(?:both|same)\b.* {_ASKING}\b"
    return bool(re.search(r"\b(?:both|same)\b", asked)) and not re.search(open_ended, asked)
