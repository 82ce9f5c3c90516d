"""An answer in plain text, for a person at a terminal."""

from collections.abc import Sequence
from textwrap import shorten

from mhqa_plugin.corpus.citation import Retrieved
from mhqa_plugin.corpus.text import printable
from mhqa_plugin.explain.story import Marked, Quote, percent, story_of, whole
from mhqa_plugin.prediction import PredictionLine
from mhqa_plugin.records import Question

_WAYS = {
    "search": "found by searching for the question",
    "asked_again": 'found by asking again with "{words}", from {after}',
    "named": 'the question names "{words}"',
    "name": '{after} mentions "{words}"',
    "hyperlink": '{after} links to it by "{words}"',
    "backlink": 'it mentions "{words}", the subject of {after}',
    "second_search": "found by a second search, from {after}",
}
_COPIES, _EXCERPT = 10, 200


def way_to(passage: Retrieved) -> str:
    route = passage["reached"]
    return _WAYS[route["by"]].format(**route) if route["by"] in _WAYS else route["by"]


def _quoted(quote: Quote, emphasis: bool = False, width: int = 0) -> list[str]:
    text, copies = _joined(quote.pieces, emphasis), quote.citation["copies"]
    lines = (
        [shorten(text, width, placeholder=" ...")] if len(text) > width > 0 else text.split("\n")
    )
    more = f" and {len(copies) - _COPIES} more" if len(copies) > _COPIES else ""
    also = [f"also in {', '.join(copies[:_COPIES])}{more}"] if copies else []
    rows = [_joined(quote.place, emphasis), *also, *(f"  {line}" for line in lines if line.strip())]
    return [f"   {row}" for row in rows]


def _joined(pieces: Sequence[Marked], emphasis: bool) -> str:
    """A document's own control characters never reach the terminal."""
    parts = ((printable(text), mark) for text, mark in pieces)
    return "".join(f"\x1b[1m{text}\x1b[0m" if mark and emphasis else text for text, mark in parts)


def cited_answer(question: Question, line: PredictionLine, emphasis: bool = False) -> str:
    """With `emphasis`, the answer and the names that lead to it are bold in their passages."""
    story = story_of(question, line)
    if not story.answer:
        rows = ["Not found."]
        rows += [printable(f"An unsure guess: {story.guess} ({story.confidence.lower()})")] * bool(
            story.guess
        )
        rows += ["", "Nearest passages:"] if story.nearest else []
        rows += (row for quote in story.nearest for row in _quoted(quote, width=_EXCERPT))
        return "\n".join(rows) + "\n"
    answer = "\n".join(block.text for block in story.blocks)
    rows = [printable("Only a guess: " * story.is_poor + answer), story.confidence, "", "Evidence:"]
    for number, step in enumerate(story.steps, 1):
        rows.append(printable(f"{number}. {' '.join(step.asked.split())}"))
        rows += (row for quote in step.quotes for row in _quoted(quote, emphasis))
        rows += [printable(f"   {step.link}")] * bool(step.link)
    for other in story.alternatives:
        rows += ["", printable(f"Another source says: {other.answer.strip()}")]
        rows += (row for quote in other.quotes for row in _quoted(quote, emphasis))
    return "\n".join(rows) + "\n"


def listed_passages(passages: Sequence[Retrieved]) -> str:
    rows = []
    for index, passage in enumerate(passages):
        rows.append(printable(f"{index + 1}. {percent(passage['chance'])}, {way_to(passage)}"))
        rows += _quoted(whole(passage, index))
    return "\n".join(rows or ["No passage was found."]) + "\n"


def summary(question: Question, prediction: PredictionLine) -> str:
    gold = question.labels.answers if question.labels else ()
    if question.retrieved is not None:
        asked = f"Q: {question.text}" + (f"  (gold: {gold[0]})" if gold else "")
        return f"{printable(asked)}\nA: {cited_answer(question, prediction)}"
    note = f"confidence {prediction['confidence']:.2f}" + (f"; gold: {gold[0]}" if gold else "")
    answer, guess = prediction["answer"], prediction.get("best_guess")
    answer = answer or (f"Not found. Best guess: {guess}" if guess else "Not found.")
    lines = [f"Q: {question.text}", f"A: {answer}  ({note})"]
    for node in prediction["reasoning"]["nodes"]:
        if node["evidence"]:
            lines.append(f"   [{node['title']}, {node['sentence']}] {node['text'].strip()}")
    return printable("\n".join(lines)) + "\n"
