"""What the served pages show. Their templates are the report's, in explain/page."""

from typing import Any
from urllib.parse import urlencode

from mhqa_plugin.corpus.index.index import Index
from mhqa_plugin.corpus.limits import MAX_QUESTION_CHARACTERS
from mhqa_plugin.explain.cited_answer import NEAREST, where
from mhqa_plugin.explain.page.case import describe_case
from mhqa_plugin.explain.page.context import Piece
from mhqa_plugin.explain.page.rendering import render_page
from mhqa_plugin.prediction import Answered
from mhqa_plugin.serving.watching import View

# A file of passages may have millions.
_PASSAGES_AROUND = 50


def asking_page(
    name: str,
    view: View,
    question: str = "",
    answered: Answered | None = None,
    takes_feedback: bool = False,
    error: str = "",
) -> str:
    return render_page(
        "ask.html",
        name=name,
        question=question,
        error=error,
        case=answered and describe_case(*answered),
        record=_to_be_judged(answered) if answered and takes_feedback else None,
        problem=view.problem,
        num_passages=view.index.size,
        num_files=view.index.num_files,
        num_nearest=NEAREST,
        longest=MAX_QUESTION_CHARACTERS,
    )


def _to_be_judged(answered: Answered) -> dict[str, Any]:
    """The page sends this back, so that a verdict stays with the text that the reader saw."""
    question, line = answered
    evidence = {place for place, _ in line["supporting_sentences"]}
    paragraphs = [
        {"title": paragraph.title, "text": paragraph.text, "is_supporting": place in evidence}
        for place, paragraph in enumerate(question.paragraphs)
    ]
    answer = line["answer"] or line.get("best_guess", "")
    place = line["reasoning"]["nodes"][line["reasoning"]["answer_node"] or 0]["paragraph"]
    return {
        "question": question.text,
        "paragraphs": paragraphs,
        "answer": answer,
        "paragraph": place,
    }


def source_page(index: Index, file: str, number: int, start: int, end: int) -> str | None:
    """From the index alone, so no name can lead to another file. None if it lacks this one."""
    if (state := index.files.get(file)) is None or not state.passages:
        return None
    first = max(min(number, state.passages - 1) - _PASSAGES_AROUND, 0)
    stop, passages = min(first + 2 * _PASSAGES_AROUND + 1, state.passages), []
    for place in range(first, stop):
        passage = index.get(f"{state.key}:{place}").passage
        text, pieces = passage.text, [Piece(passage.text)]
        if place == number and start < end:
            pieces = [Piece(text[:start]), Piece(text[start:end], "answer"), Piece(text[end:])]
        passages.append((where(passage.citation(file)), pieces, place == number))

    def address(place: int) -> str:
        query = urlencode({"file": file, "passage": place})
        return f"source?{query}#here" if 0 <= place < state.passages else ""

    links = {"earlier": address(first - 1), "later": address(stop)}
    return render_page("source.html", file=file, passages=passages, **links)
