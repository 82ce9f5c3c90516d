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
_AMOUNTS = ("money", "share", "size", "duration", "number")
_TIMES = ("date", "day", "clock", "year", "duration")
# Each word's direction, and the kinds of quantity that it can be about, in order.
_RANKINGS = [
    (re.compile(rf"\b(?:{pattern})\b"), direction, kinds)
    for pattern, direction, kinds in (
        ("more recent(?:ly)?|later|latest|last(?! longer)|newer|newest", 1, _TIMES),
        ("earlier|earliest|first|older|oldest|sooner", -1, _TIMES),
        (
            "more often|more frequent(?:ly)?|shorter|shortest|quicker|less time",
            -1,
            ("duration", "number"),
        ),
        ("longer|longest|more (?:time|notice|days|weeks|leave)", 1, ("duration", "number")),
        ("cheaper|cheapest|less expensive|costs? less", -1, ("money", "number")),
        ("dearer|more expensive|pricier|costs? more|pays more", 1, ("money", "number")),
        ("fewer|less|least|lower|lowest|smaller|smallest|lighter|slower", -1, _AMOUNTS),
        (
            "more|most|higher|highest|larger|largest|bigger|biggest|greater|heavier|faster",
            1,
            _AMOUNTS,
        ),
    )
]
# What a table's column may be called, where the question has only an adjective.
_MEASURES = {
    "cheap|expensive|dear|pric|cost": "price cost fee",
    "heav|light": "weight",
    "long|short": "length duration",
    "fast|slow": "speed",
}
_OPTIONS = [
    re.compile(r"(?P<asked>.+?)(?:[,:]| [-–—]) (?P<first>[^,:]+?),? or (?P<second>[^,:]+?)\W*"),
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
    """Each quantity of this kind, with how well its surroundings fit one option and the question."""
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


def compared(reading: Reading) -> Decision | None:
    """None unless the question ranks two options, and the text gives each a like quantity.

    Articles are left to the model, whose cues know their form.
    """
    text = reading.question.text
    if reading.question.candidates or reading.is_of_articles:
        return None
    asking = text[slice(*asking_part(text))].strip()
    matches = (pattern.fullmatch(asking) for pattern in _OPTIONS if len(asking) < 300)
    if not (match := next(filter(None, matches), None)):
        return None
    asked, options = match["asked"].lower(), (match["first"], match["second"])
    ranking = next((ranking for ranking in _RANKINGS if ranking[0].search(asked)), None)
    one, other = (stems_of(a) - stems_of(b) for a, b in (options, options[::-1]))
    if not (ranking and one and other):
        return None
    pattern, direction, kinds = ranking
    topic, best = stems_of(pattern.sub("", asked)) | (stems_of(options[0]) - one), None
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
    side = int((second.quantity.value - first.quantity.value) * direction > 0)
    found = _mention(reading, options[side], (one, other)[side], (first, second)[side].node)
    return found and Decision(*found, (first.node, second.node))
