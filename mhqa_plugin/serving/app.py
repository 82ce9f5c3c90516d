"""The server and its JSON routes. docs/serving.md describes them."""

import json
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response, Security
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from mhqa_plugin.errors import RecordError
from mhqa_plugin.serving import schemas
from mhqa_plugin.serving.feedback import FeedbackFile, as_record
from mhqa_plugin.serving.guard import Guard
from mhqa_plugin.serving.holdings import Holdings
from mhqa_plugin.serving.pages import Place, page_routes
from mhqa_plugin.serving.requests import FAILURES, outcome_of
from mhqa_plugin.serving.service import Service


def _json(value: Any, status: int = 200, headers: Any = None) -> Response:
    """As `predict` writes it, in ASCII, which can hold any text."""
    return Response(json.dumps(value), status, headers, "application/json")


def _failures(*codes: int) -> dict[int | str, dict[str, Any]]:
    return {code: {"model": schemas.Failure, "description": FAILURES[code]} for code in codes}


async def _failed(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code, error.headers)
    assert isinstance(error, RequestValidationError)
    first = error.errors()[0]
    return _json({"error": f"{'.'.join(map(str, first['loc']))}: {first['msg']}."}, 422)


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except RecordError as error:
        raise HTTPException(422, str(error)) from None
    except OSError:
        raise HTTPException(507, FAILURES[507]) from None


def create_app(
    service: Service,
    name: str,
    token: str | None = None,
    feedback: FeedbackFile | None = None,
    originals: bool = False,
) -> FastAPI:
    """`name` is what the page calls the corpus. With a `token`, only `originals` gives them."""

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
        _, line = await outcome_of(service.submit, dict(body), request)
        return _json(line)

    @app.post(
        "/search",
        response_model=schemas.Passages,
        responses=_failures(*common, 429),
        dependencies=secured,
    )
    async def search(body: schemas.Search, request: Request) -> Response:
        """The passages that bear on a question, with no reader."""
        return _json({"passages": await outcome_of(service.submit_search, dict(body), request)})

    @app.get("/documents", responses=_failures(401, 403, 422), dependencies=secured)
    def documents(
        offset: Place = 0, limit: Annotated[int, Query(ge=1, le=10_000)] = 1000
    ) -> schemas.Documents:
        """What was read and what was skipped, in pages."""
        return Holdings(service.watcher.view).page(offset, limit)

    if feedback is not None:

        @app.post("/feedback", responses=_failures(*common, 507), dependencies=secured)
        def give_feedback(verdict: schemas.Feedback) -> schemas.Saved:
            """Saves a training record, in the place of any earlier one for this question."""
            with _writing():
                feedback.save(record := as_record(verdict))
            return schemas.Saved(id=record["id"], answer=record.get("answer", ""))

        @app.delete("/feedback/{id}", responses=_failures(401, 403, 404, 507), dependencies=secured)
        def undo_feedback(id: str) -> schemas.Removed:
            with _writing():
                if not feedback.remove(id):
                    raise HTTPException(404, FAILURES[404])
            return schemas.Removed(id=id)

    app.include_router(page_routes(service, name, feedback, originals or not token))
    return app
