"""The routes that a browser shows."""

from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from starlette.exceptions import HTTPException

from mhqa_plugin.corpus.limits import MAX_QUESTION_CHARACTERS
from mhqa_plugin.explain.page.case import describe_case
from mhqa_plugin.explain.page.rendering import render_page
from mhqa_plugin.explain.story import Quote
from mhqa_plugin.prediction import Answered
from mhqa_plugin.records.wording import takes_yes_or_no
from mhqa_plugin.serving import Busy
from mhqa_plugin.serving.examples import Examples
from mhqa_plugin.serving.feedback import FeedbackFile
from mhqa_plugin.serving.holdings import Holdings, pattern_for
from mhqa_plugin.serving.requests import outcome_of
from mhqa_plugin.serving.service import Service
from mhqa_plugin.serving.sources import address_of, original_file, source_page

Place = Annotated[int, Query(ge=0)]
_FILES_A_PAGE = 500
_GONE = "This source has changed: it is not, or no longer, among the documents."


def _to_be_judged(answered: Answered, feedback: FeedbackFile) -> dict[str, Any]:
    """The page sends this back, so that a verdict stays with the text that the reader saw."""
    question, line = answered
    evidence, span = {place for place, _ in line["supporting_sentences"]}, line.get("answer_span")
    paragraphs = [
        {
            "title": own.title,
            "text": own.text,
            "is_supporting": place in evidence,
            "source": cited["source"],
        }
        for place, (own, cited) in enumerate(
            zip(question.paragraphs, line["retrieved"], strict=True)
        )
    ]
    return {
        "question": question.text,
        "paragraphs": paragraphs,
        "answer": line["answer"] or line.get("best_guess", ""),
        "paragraph": line["reasoning"]["nodes"][line["reasoning"]["answer_node"] or 0]["paragraph"],
        "start": span["start"] if span else None,
        "may_affirm": takes_yes_or_no(question.text),
        "saved": feedback.id_for(question.text),
    }


def page_routes(
    service: Service, name: str, feedback: FeedbackFile | None, originals: bool
) -> APIRouter:
    """`name` is what the pages call the corpus."""
    router, examples = APIRouter(include_in_schema=False), Examples(service)

    def link(answered: Answered, quote: Quote) -> str:
        passage = answered[1]["retrieved"][quote.index]
        return address_of(service.watcher.view.index, quote, passage["number"], passage["text"])

    def asking_page(
        question: str = "", folder: str = "", answered: Answered | None = None, error: str = ""
    ) -> str:
        holdings = Holdings(service.watcher.view)
        return render_page(
            "ask.html",
            name=name,
            question=question,
            folder=folder,
            folders=sorted({*holdings.folders, folder} - {""}),
            holdings=holdings,
            examples=examples.known(),
            error=error,
            problem=holdings.view.problem,
            case=answered and describe_case(*answered),
            link=answered and partial(link, answered),
            # A verdict within one folder need not hold for the whole corpus.
            record=_to_be_judged(answered, feedback)
            if answered and feedback and not folder
            else None,
            longest=MAX_QUESTION_CHARACTERS,
        )

    @router.get("/")
    async def page(request: Request, q: str = "", folder: str = "") -> Response:
        record = {"question": q, "within": pattern_for(folder) if folder else None}
        try:
            answered = await outcome_of(service.submit, record, request) if q.strip() else None
        except HTTPException as error:
            shown = asking_page(q, folder, error=error.detail)
            return HTMLResponse(shown, error.status_code, error.headers)
        return HTMLResponse(asking_page(q, folder, answered))

    @router.get("/examples")
    async def example_questions() -> dict[str, list[str]]:
        with suppress(Busy):
            return {"questions": await examples.found()}
        return {"questions": []}

    @router.get("/files")
    def files(offset: Place = 0) -> Response:
        shown = Holdings(service.watcher.view).page(offset, _FILES_A_PAGE)
        return HTMLResponse(render_page("files.html", name=name, page=shown))

    @router.get("/source")
    def source(
        file: str, passage: Place = 0, start: Place = 0, end: Place = 0, v: str = ""
    ) -> Response:
        shown = source_page(service.watcher.view, file, passage, (start, end), v, originals)
        return HTMLResponse(shown) if shown else HTMLResponse(asking_page(error=_GONE), 404)

    @router.get("/original")
    def original(file: str) -> Response:
        if not originals:
            return HTMLResponse(asking_page(error="This server does not give original files."), 403)
        with suppress(OSError):
            if response := original_file(service.watcher.view, file):
                return response
        return HTMLResponse(asking_page(error=_GONE), 404)

    return router
