"""Turns away what the server must not take, before any route sees it."""

import asyncio
import base64
import ipaddress
import secrets
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mhqa_plugin.serving import BODY_SECONDS, MAX_REQUEST_BYTES

_ALWAYS = {
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
STOPPING = "The server is stopping."
_TOO_LARGE = 413, f"A request may have at most {MAX_REQUEST_BYTES:,} bytes."


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    return False


def _names_loopback(host_header: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(f"//{host_header}")
        is_plain = parts.netloc == host_header and "@" not in host_header
        return is_plain and is_loopback(parts.hostname or "")
    return False


def _given_token(authorization: str) -> bytes:
    """A program sends it as a bearer. A browser asks for it as the password, with any name."""
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.encode("latin-1") if scheme.lower() == "bearer" else b""


class Guard:
    """Without a token, the Host must be this machine, or a site could rebind its name to it."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    def _refusal(self, headers: Headers, path: str) -> tuple[int, str] | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if not (self._token or _names_loopback(host)):
            return 403, "This server answers only to a loopback name, unless it has a token."
        is_foreign = origin not in (None, f"http://{host}", f"https://{host}")
        # Another site may link to the page, but not load it as a picture or a frame.
        is_embedded = headers.get("sec-fetch-dest", "document") != "document"
        if is_foreign or (is_embedded and headers.get("sec-fetch-site", "").endswith("-site")):
            return 403, "Requests from other sites are refused."
        given = _given_token(headers.get("authorization", ""))
        needs_token = self._token and path != "/health"
        if needs_token and not secrets.compare_digest(given, (self._token or "").encode()):
            return 401, "This server needs its token, as a bearer token or as the password."
        return _TOO_LARGE if int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        refusal, body, more = self._refusal(Headers(scope=scope), scope["path"]), bytearray(), True
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while more and not refusal:  # A chunked request declares no length.
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        return
                    body += message.get("body", b"")
                    more = message.get("more_body", False)
                    refusal = _TOO_LARGE if len(body) > MAX_REQUEST_BYTES else None
        except TimeoutError:
            refusal = 408, f"A request's body must arrive within {BODY_SECONDS} seconds."
        except asyncio.CancelledError:
            refusal = 503, STOPPING
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_ALWAYS)
            await send(message)

        app = self._app
        if refusal:
            challenge = {"WWW-Authenticate": 'Basic realm="mhqa"'} if refusal[0] == 401 else None
            app = JSONResponse({"error": refusal[1]}, refusal[0], challenge)
        # Every body here is JSON, and `curl -d` calls it a form.
        MutableHeaders(scope=scope)["content-type"] = "application/json"
        await app(scope, replay, send_with_headers)
