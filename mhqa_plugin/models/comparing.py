"""Decides "Which is longer, A or B?" by the two amounts or dates. An encoder is poor at that."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mhqa_plugin.corpus.quantities import Quantity, quantities
from mhqa_plugin.corpus.text import STOP_WORDS, stems_of, words
from mhqa_plugin.dataset_readers.sequence import Reading
from mhqa_plugin.records.matching import find_words
from mhqa_plugin.records.wording import asking_part

_LEAST_FIT = 1.0
_AMOUNTS = dict.fromkeys(("money", "share", "size", "duration", "number"), 1)
_MOMENTS = dict.fromkeys(("date", "day", "clock", "year"), 1)
# Words and their opposites. For each kind of quantity that they can be about, the likeliest first,
# whether the words ask for the greater one or the less.
_RANKINGS = [
    (re.compile(rf"\b(?:{pattern})\b(?! than)"), {kind: sign * own for kind, own in kinds.items()})
    for words_for, opposites, kinds in (
        (
            "later|latest|last(?! longer)",
            "earlier|earliest|first|sooner",
            _MOMENTS | {"duration": 1},
        ),
        ("more recent(?:ly)?|newer|newest|younger", "older|oldest", _MOMENTS | {"duration": -1}),
        (
            "more (?:often|frequent(?:ly)?)|faster|quicker",
            "less often|slower",
            {"duration": -1, "number": 1},
        ),
        (
            "longer|longest|more (?:time|notice|leave)",
            "shorter|shortest|less time",
            {"duration": 1, "number": 1},
        ),
        (
            "dearer|more expensive|pricier|costs? more|pays more",
            "cheaper|cheapest|less expensive|costs? less",
            {"money": 1, "number": 1},
        ),
        (
            "more|most|higher|highest|larger|largest|bigger|biggest|greater|heavier",
            "fewer|less|least|lower|lowest|smaller|smallest|lighter",
            _AMOUNTS,
        ),
    )
    for pattern, sign in ((words_for, 1), (opposites, -1))
]
_RATE = re.compile(r" ?(?:/|per |an? |each |every )(hour|day|night|week|month|year)")
# What a table's column may be called, where the question has only an adjective.
_MEASURES = {
    "cheap|expensive|dear|pric|cost": "price cost fee",
    "heav|light": "weight",
    "long|short": "length duration",
    "fast|slow": "speed",
}
_OPTIONS = [
    re.compile(
        r"(?:[^,]*, )?(?P<asked>(?i:wh(?:ich|at|ose|o|ere))\b[^,:]+?)(?:[,:]| [-–—]) "
        r"(?P<first>[^,:]+?),? or (?P<second>[^,:]+?)\W*"
    ),
    re.compile(
        r"(?i:is|are|was|were|do|does|did) (?P<first>[^,:]+?) or (?P<second>[^,:]+?) "
        r"(?P<asked>(?:(?:have|has|take|cost|get|need|come|last|worth|the|more|less) .*|\w+er))\W*"
    ),
]


class Decision(NamedTuple):
    # The tokens that name the right option, and the sentences with the two quantities.
    first: int
    last: int
    nodes: tuple[int, ...]


class _Figure(NamedTuple):
    fit: float
    node: int
    quantity: Quantity


def _figures(
    reading: Reading, own: set[str], other: set[str], asked: set[str], kind: str
) -> Iterator[_Figure]:
    """Each quantity of this kind, with how well its surroundings fit an option and the topic."""
    for number, node in enumerate(reading.passage.nodes[1:], 1):
        paragraph = reading.question.paragraphs[node.paragraph]
        of_title, of_paragraph = stems_of(paragraph.title or ""), stems_of(paragraph.text)
        found, in_sentence = (
            [q for q in quantities(node.text) if q.kind == kind],
            stems_of(node.text),
        )
        for quantity, before in zip(found, [0, *(q.end for q in found)], strict=False):
            after = re.split(r"[;,.]| and ", node.text[quantity.end :][:16])[0]
            near = stems_of(node.text[before : quantity.end] + after)
            scopes = (
                (1, near),
                (1, in_sentence),
                (1, of_title | in_sentence),
                (0.5, of_title | of_paragraph),
            )
            fit = sum(
                weight * (len(own & s) / len(own) - len(other & s) / len(other))
                for weight, s in scopes
            )
            if fit > 0 and own & (of_title | of_paragraph):
                topical = len(asked & near) + len(asked & in_sentence)
                yield _Figure(fit + 1.5 * topical / max(len(asked), 1), number, quantity)


def _mention(reading: Reading, option: str, own: set[str], node: int) -> tuple[int, int] | None:
    """The longest run of the option's words that is in the text, as near the node as may be."""
    passage, parts = reading.passage, option.split()[:10]
    order = sorted(range(1, len(passage.nodes)), key=lambda number: abs(number - node))
    for size in range(len(parts), 0, -1):
        for run in (parts[at : at + size] for at in range(len(parts) - size + 1)):
            ends = words(run[0])[:1] + words(run[-1])[-1:]
            if not stems_of(wanted := " ".join(run)) & own or STOP_WORDS.intersection(ends) - {
                "may"
            }:
                continue
            for number in order:
                sentence, title = passage.sentences[number], passage.titles.get(number)
                places = [(sentence.text, sentence.pieces, passage.first_tokens[number])]
                if title:
                    places.append(
                        (
                            reading.question.paragraphs[passage.nodes[number].paragraph].title
                            or "",
                            *title,
                        )
                    )
                for text, pieces, base in places:
                    for first, stop in (pieces.over(*span) for span in find_words(wanted, text)):
                        if first < stop:
                            return base + first, base + stop - 1
    return None


def choice_in(text: str) -> re.Match[str] | None:
    """Of a question that offers two options: what is `asked`, the `first` and the `second`."""
    asking = text[slice(*asking_part(text))].strip()
    matches = (pattern.fullmatch(asking) for pattern in _OPTIONS if len(asking) < 300)
    return next(filter(None, matches), None)


def compared(reading: Reading) -> Decision | None:
    """None unless the question ranks two options, and the text gives each a like quantity.

    Articles are left to the model, whose cues know their form.
    """
    match = choice_in(reading.question.text)
    if not match or reading.question.candidates or reading.is_of_articles:
        return None
    asked, options = match["asked"].lower(), (match["first"], match["second"])
    found = (
        (said.start(), said[0], kinds)
        for pattern, kinds in _RANKINGS
        if (said := pattern.search(asked))
    )
    ranking = min(found, key=lambda own: own[0], default=None)
    one, other = (stems_of(a) - stems_of(b) for a, b in (options, options[::-1]))
    if not (ranking and one and other):
        return None
    _, word, kinds = ranking
    topic, best = stems_of(asked.replace(word, "")) | (stems_of(options[0]) - one), None
    topic |= stems_of(" ".join(own for key, own in _MEASURES.items() if re.search(key, asked)))
    for rank, kind in enumerate(kinds):
        pair = [
            max(_figures(reading, a, b, topic, kind), default=None)
            for a, b in ((one, other), (other, one))
        ]
        if pair[0] and pair[1] and pair[0].quantity.value != pair[1].quantity.value:
            fit = min(pair[0].fit, pair[1].fit) - 0.3 * rank
            best = max(best or (fit, pair[0], pair[1]), (fit, pair[0], pair[1]))
    if best is None or best[0] < _LEAST_FIT:
        return None
    _, first, second = best
    rates = (
        _RATE.match(reading.passage.nodes[f.node].text, f.quantity.end) for f in (first, second)
    )
    if len({rate[1] for rate in rates if rate}) > 1:
        return None
    side = int((second.quantity.value - first.quantity.value) * kinds[first.quantity.kind] > 0)
    tokens = _mention(reading, options[side], (one, other)[side], (first, second)[side].node)
    return tokens and Decision(*tokens, (first.node, second.node))
