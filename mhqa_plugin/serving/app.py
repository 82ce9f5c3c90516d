"""The routes, and what their pages show. docs/serving.md describes them."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import FastAPI, Query, Request, Response, Security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from mhqa_plugin.corpus.index.index import Index
from mhqa_plugin.corpus.limits import MAX_QUESTION_CHARACTERS
from mhqa_plugin.errors import RecordError
from mhqa_plugin.explain.cited_answer import NEAREST, where
from mhqa_plugin.explain.page.case import describe_case
from mhqa_plugin.explain.page.context import Marked
from mhqa_plugin.explain.page.rendering import render_page
from mhqa_plugin.prediction import Answered
from mhqa_plugin.serving import schemas
from mhqa_plugin.serving.feedback import FeedbackFile, as_record
from mhqa_plugin.serving.guard import STOPPING, Guard
from mhqa_plugin.serving.service import Busy, Service, TooCostly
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
        text, pieces = passage.text, [Marked(passage.text)]
        if place == number and start < end:
            pieces = [Marked(text[:start]), Marked(text[start:end], "answer"), Marked(text[end:])]
        passages.append((where(passage.citation(file)), pieces, place == number))

    def address(place: int) -> str:
        query = urlencode({"file": file, "passage": place})
        return f"source?{query}#here" if 0 <= place < state.passages else ""

    links = {"earlier": address(first - 1), "later": address(stop)}
    return render_page("source.html", file=file, passages=passages, **links)


_FAILURES = {
    400: "The body cannot be read.",
    401: "The token is missing or wrong.",
    403: "The Host or the Origin is another site's.",
    408: "The body took too long to arrive.",
    413: "The request is too large, or has too much for the model to read.",
    422: "The request, or the record in it, is not valid.",
    429: "Too many questions are waiting. Try again in a moment.",
    507: "The feedback could not be written.",
}
Place = Annotated[int, Query(ge=0)]


def _json(value: Any, status: int = 200, headers: Any = None) -> Response:
    """As `predict` writes it, in ASCII, which can hold any text."""
    return Response(json.dumps(value), status, headers, "application/json")


def _failures(*codes: int) -> dict[int | str, dict[str, Any]]:
    return {code: {"model": schemas.Failure, "description": _FAILURES[code]} for code in codes}


async def _failed(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code, error.headers)
    assert isinstance(error, RequestValidationError)
    first = error.errors()[0]
    return _json({"error": f"{'.'.join(map(str, first['loc']))}: {first['msg']}."}, 422)


async def _answered(service: Service, record: dict[str, Any], request: Request) -> Answered:
    """Drops the question if its client leaves first."""
    try:
        answered = asyncio.wrap_future(service.submit(record))
    except Busy:
        raise HTTPException(429, _FAILURES[429], {"Retry-After": "1"}) from None
    left = asyncio.create_task(_disconnected(request))
    left.add_done_callback(lambda _: answered.cancel())
    try:
        return await answered
    except asyncio.CancelledError:
        raise HTTPException(503, STOPPING) from None
    except TooCostly as error:
        raise HTTPException(413, str(error)) from None
    except RecordError as error:
        raise HTTPException(422, str(error)) from None
    finally:
        left.cancel()


async def _disconnected(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def create_app(
    service: Service, name: str, token: str | None = None, feedback: FeedbackFile | None = None
) -> FastAPI:
    """`name` is what the page calls the corpus."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with service.running():
            yield

    # FastAPI's own pages of documentation load their scripts from elsewhere.
    app = FastAPI(
        title="mhqa-plugin",
        version=version("mhqa-plugin"),
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        exception_handlers={HTTPException: _failed, RequestValidationError: _failed},
    )
    app.add_middleware(Guard, token=token)
    # This only describes the token. The guard checks it.
    secured = [Security(HTTPBearer(auto_error=False))] if token else []
    common = (400, 401, 403, 408, 413, 422)

    @app.get("/health", responses=_failures(403))
    async def health() -> schemas.Health:
        """The status is `degraded` while a source is missing, or the index is behind its files."""
        return schemas.Health(status="degraded" if service.watcher.view.problem else "ok")

    @app.post(
        "/ask", response_model=schemas.Line, responses=_failures(*common, 429), dependencies=secured
    )
    async def ask(body: schemas.Ask, request: Request) -> Response:
        """Answers from the corpus, or from the request's own paragraphs."""
        _, line = await _answered(service, dict(body), request)
        return _json(line)

    if feedback is not None:

        @app.post("/feedback", responses=_failures(*common, 507), dependencies=secured)
        async def give_feedback(verdict: schemas.Feedback) -> schemas.Saved:
            """Appends a training record. On the event loop, so that no two are written at once."""
            try:
                feedback.append(record := as_record(verdict))
            except RecordError as error:
                raise HTTPException(422, str(error)) from None
            except OSError:
                raise HTTPException(507, _FAILURES[507]) from None
            return schemas.Saved(id=record["id"])

    @app.get("/", include_in_schema=False)
    async def page(request: Request, q: str = "") -> Response:
        try:
            answered = await _answered(service, {"question": q}, request) if q.strip() else None
        except HTTPException as error:
            shown = asking_page(name, service.watcher.view, q, error=error.detail)
            return HTMLResponse(shown, error.status_code, error.headers)
        return HTMLResponse(
            asking_page(name, service.watcher.view, q, answered, feedback is not None)
        )

    @app.get("/source", include_in_schema=False)
    def source(file: str, passage: Place = 0, start: Place = 0, end: Place = 0) -> Response:
        if shown := source_page(service.watcher.view.index, file, passage, start, end):
            return HTMLResponse(shown)
        absent = asking_page(
            name, service.watcher.view, error="That file is not among the documents."
        )
        return HTMLResponse(absent, 404)

    return app
