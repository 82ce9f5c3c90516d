"""Made-up records of HotpotQA's shape and size, for benchmarks of time and memory."""

from collections.abc import Iterator
from random import Random
from typing import Any

_WORDS = """the of and in a is was to by for an as with on from that it at which also film album
    band city county song school team player series novel company river born known located released
    directed written founded former first second national public small large early family member
    football music television population census season record based named part world state"""
_SYLLABLES = "al an ber by ca da den el field ford ham ing ka la ley ma mer na ri son ta ton wood"


def _record(number: int) -> dict[str, Any]:
    random, words, syllables = Random(number), _WORDS.split(), _SYLLABLES.split()

    def name() -> str:
        return " ".join("".join(random.choices(syllables, k=2)).title() for _ in range(2))

    def sentence(subject: str, other: str) -> str:
        parts = [*random.choices(words, k=random.randint(10, 30)), str(random.randint(1800, 2020))]
        parts += [other, name()]
        return f" {subject} {' '.join(random.sample(parts, len(parts)))}."

    titles = list(dict.fromkeys(name() for _ in range(10)))
    context = [
        [title, [sentence(title, name()), *(sentence("It", name()) for _ in range(length))]]
        for title in titles
        for length in [random.randint(1, 5)]
    ]
    answer = name()
    context[0][1][1], context[1][1][1] = sentence("It", titles[1]), sentence("It", answer)
    return {
        "_id": str(number),
        "question": f"Which {' '.join(random.choices(words, k=14))} {titles[0]}?",
        "answer": answer,
        "supporting_facts": [[titles[0], 1], [titles[1], 1]],
        "context": random.sample(context, len(context)),
    }


def records(count: int) -> Iterator[dict[str, Any]]:
    return map(_record, range(count))
