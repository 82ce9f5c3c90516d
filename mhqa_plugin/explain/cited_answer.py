"""An answer in plain text, for a person at a terminal."""

from textwrap import shorten

from mhqa_plugin.corpus.citation import Citation, Retrieved
from mhqa_plugin.corpus.text import printable
from mhqa_plugin.prediction import PredictionLine, place_of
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
NEAREST = 3
_COPIES = 10


def where(citation: Citation) -> str:
    parts = [citation["source"] + (f":{citation['line']}" if citation["line"] else "")]
    if not citation["line"]:
        keys = ("page", "slide", "sheet", "row", "record")
        parts += (f"{key} {place}" for key in keys if (place := citation.get(key)))
    label = citation["heading"] or citation["title"]
    return ", ".join(parts) + (f" ({label})" if label else "")


def way_to(passage: Retrieved) -> str:
    route = passage["reached"]
    way = _WAYS[route["by"]].format(**route) if route["by"] in _WAYS else route["by"]
    return (
        f'{way}, by "{route["words"]}"'
        if route["by"] == "second_search" and route["words"]
        else way
    )


def _quoted(citation: Citation, width: int = 1000) -> list[str]:
    text, copies = citation["text"], citation["copies"]
    lines = text.split("\n") if len(text) <= width else [shorten(text, width, placeholder=" ...")]
    more = f" and {len(copies) - _COPIES} more" if len(copies) > _COPIES else ""
    also = [f"  also in {', '.join(copies[:_COPIES])}{more}"] if copies else []
    return [f"  {where(citation)}", *also, *(f"    {line}" for line in lines if line.strip())]


def hops_of(line: PredictionLine) -> list[int]:
    """Paragraphs. Evidence that lies off the path, as one side of a comparison does, is first."""
    nodes = line["reasoning"]["nodes"]
    on_path = [place_of(nodes[step])[0] for step in line["reasoning"]["path"][1:]]
    besides = [place for place, _ in line["supporting_sentences"] if place not in on_path]
    return list(dict.fromkeys(besides + on_path))


def cited_answer(line: PredictionLine) -> str:
    retrieved = line["retrieved"]
    if not line["answer"]:
        rows = ["Not found."]
        if guess := line.get("best_guess"):
            rows.append(
                f"Best guess: {' '.join(guess.split())} (confidence {line['confidence']:.2f})"
            )
        rows += ["", "Nearest passages:"] if retrieved else []
        rows += [row for passage in retrieved[:NEAREST] for row in _quoted(passage, 200)]
        return "\n".join(rows) + "\n"
    rows = [f"{line['answer'].strip()}  (confidence {line['confidence']:.2f})"]
    rows += ["", "Evidence:", *(row for item in line["evidence"] for row in _quoted(item))]
    rows += ["", "Hops:"]
    for number, step in enumerate(line["steps"], 1):
        rows.append(f"  {number}. {step['question']} {' '.join(step['answer'].split())}")
        rows += (f"     {place}" for place in dict.fromkeys(map(where, step["evidence"])))
    for other in line["alternatives"]:
        rows += ["", f"Another source says: {other['answer'].strip()}"]
        rows += (row for item in other["evidence"] for row in _quoted(item))
    return "\n".join(rows) + "\n"


def summary(question: Question, prediction: PredictionLine) -> str:
    gold = question.labels.answers if question.labels else ()
    note = f"confidence {prediction['confidence']:.2f}" + (f"; gold: {gold[0]}" if gold else "")
    answer, guess = prediction["answer"], prediction.get("best_guess")
    answer = answer or (f"Not found. Best guess: {guess}" if guess else "Not found.")
    lines = [f"Q: {question.text}", f"A: {answer}  ({note})"]
    for node in prediction["reasoning"]["nodes"]:
        if node["evidence"]:
            lines.append(f"   [{node['title']}, {node['sentence']}] {node['text'].strip()}")
    return printable("\n".join(lines)) + "\n"
