"""A real server on loopback, in a thread of the tests' own process."""

import shutil
import socket
from contextlib import contextmanager
from threading import Thread
from types import SimpleNamespace

import uvicorn

from mhqa_plugin.api import load
from mhqa_plugin.serving.app import create_app
from mhqa_plugin.serving.feedback import FeedbackFile
from mhqa_plugin.serving.service import Service
from tests.helpers import ROOT

QUESTION = "Who leads the team that approves parental leave?"


@contextmanager
def serving(model, folder, token=None, queue_size=64, pages=()):
    docs, feedback = shutil.copytree(ROOT / "fixtures/documents", folder / "docs"), folder / "said"
    for name, text in dict(pages).items():
        (docs / name).write_text(text)
    asker = load(model, always_answer=True).over(docs)
    service = Service(asker, queue_size)
    app = create_app(service, "docs", token, FeedbackFile(feedback))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        try:
            yield SimpleNamespace(
                url=url, docs=docs, feedback=feedback, asker=asker, service=service
            )
        finally:
            server.should_exit = True
            thread.join()
