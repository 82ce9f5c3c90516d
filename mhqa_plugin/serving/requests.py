"""What the routes share: waiting for the service, and saying why a request failed."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from fastapi import Request
from starlette.exceptions import HTTPException

from mhqa_plugin.errors import RecordError
from mhqa_plugin.serving import Busy
from mhqa_plugin.serving.guard import STOPPING
from mhqa_plugin.serving.service import TooCostly

Result = TypeVar("Result")

FAILURES = {
    400: "The body cannot be read.",
    401: "The token is missing or wrong.",
    403: "The Host or the Origin is another site's.",
    404: "No verdict has this id.",
    408: "The body took too long to arrive.",
    413: "The request is too large, or has too much for the model to read.",
    422: "The request, or the record in it, is not valid.",
    429: "Too many questions are waiting. Try again in a moment.",
    507: "The feedback could not be written.",
}


async def outcome_of(
    submit: Callable[[dict[str, Any]], Future[Result]], record: dict[str, Any], request: Request
) -> Result:
    """Drops the question if its client leaves first."""
    try:
        outcome = asyncio.wrap_future(submit(record))
    except Busy:
        raise HTTPException(429, FAILURES[429], {"Retry-After": "1"}) from None
    left = asyncio.create_task(_disconnected(request))
    left.add_done_callback(lambda _: outcome.cancel())
    try:
        return await outcome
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
