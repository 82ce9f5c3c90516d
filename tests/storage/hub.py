"""As much of huggingface.co as fetching a model needs, on loopback."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

from huggingface_hub import constants

COMMIT = "1" * 40


def _answer(repos, path):
    parts = unquote(urlsplit(path).path).strip("/").split("/")
    is_api = parts[0] == "api"
    parts = parts[2:] if is_api else parts
    if (folder := repos.get("/".join(parts[:2]))) is None:
        return None
    files = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}
    if not is_api:
        path = files.get("/".join(parts[4:]))
        return path and path.read_bytes()
    if parts[2:3] == ["tree"]:
        listed = [
            {"type": "file", "path": name, "size": path.stat().st_size, "oid": COMMIT}
            for name, path in files.items()
        ]
        return json.dumps(listed).encode()
    siblings = [{"rfilename": name} for name in files]
    return json.dumps({"id": "/".join(parts[:2]), "sha": COMMIT, "siblings": siblings}).encode()


@contextmanager
def serving(cache, monkeypatch):
    """Gives `repos`, to fill with folders by name, and the paths that were `asked` for."""
    hub = SimpleNamespace(repos={}, asked=[], cache=cache)

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            hub.asked.append(self.path)
            body = _answer(hub.repos, self.path)
            self.send_response(404 if body is None else 200)
            if body is None:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", json.dumps(hashlib.sha256(body or b"").hexdigest()))
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            return body or b""

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache))
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", address)
        try:
            yield hub
        finally:
            server.shutdown()
