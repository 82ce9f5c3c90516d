"""Other answers, which another file supports about as well."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from mhqa_plugin.corpus.text import content_words
from mhqa_plugin.dataset_readers.sequence import Reading
from mhqa_plugin.models.answer_text import answer_text
from mhqa_plugin.modules.reasoners.messages import rounded
from mhqa_plugin.prediction import Alternative, DraftLine
from mhqa_plugin.records.retrieved import cited

# In logits, of a span's start and end together.
_MARGIN = 4.0
_LEAST_CHANCE = 0.25


class Guess(NamedTuple):
    """A paragraph's best span."""

    paragraph: int
    first: int
    last: int
    # Its start and end logits, without the score of its paragraph. "No answer" has 0.
    logit: float


def _is_other(answer: str, given: str) -> bool:
    """It must be of the same sort, and not the same thing in more or fewer words."""
    numbers = [set(re.findall(r"\d+", text.replace(",", ""))) for text in (answer, given)]
    own, others = numbers if any(numbers) else map(content_words, (answer, given))
    return bool(own and others) and not (own <= others or others <= own)


def alternatives(
    line: DraftLine, reading: Reading, guesses: list[Guess], max_tokens: int
) -> Iterator[Alternative]:
    """`guesses` start with the answer's. Each gets its confidence times exp(logit gap / 4)."""
    question, (best, *others), answers = reading.question, guesses, [line["answer"]]
    assert question.retrieved is not None
    own = question.retrieved[best.paragraph]
    bridges = {(hop["source"], hop["number"]) for hop in own["reached"].get("hops", ())}
    for guess in sorted(others, key=lambda guess: -guess.logit):
        passage = question.retrieved[guess.paragraph]
        is_elsewhere = (passage["source"], passage.get("record")) != (
            own["source"],
            own.get("record"),
        )
        is_rival = is_elsewhere and (passage["source"], passage.get("number")) not in bridges
        is_likely = passage.get("outdated") or passage["chance"] >= _LEAST_CHANCE
        if not (is_rival and is_likely and guess.logit > max(best.logit - _MARGIN, 0)):
            continue
        answer = answer_text(reading, guess.first, guess.last, max_tokens).text
        is_new = not content_words(answer) <= content_words(question.text)
        if is_new and all(_is_other(answer, given) for given in answers):
            answers.append(answer)
            node = reading.passage.nodes[reading.passage.token_to_node[guess.first]]
            share = math.exp(min(guess.logit - best.logit, 0) / _MARGIN)
            yield Alternative(
                answer=answer,
                confidence=rounded(line["confidence"] * share),
                evidence=[cited(question, node.paragraph, node.sentence)],
            )
