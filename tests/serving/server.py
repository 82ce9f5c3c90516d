"""A real server on loopback, in a thread of the tests' own process."""

import shutil
import socket
import time
from contextlib import contextmanager
from itertools import chain
from threading import Thread
from types import SimpleNamespace

import uvicorn

from mhqa_plugin.api import Asker, load
from mhqa_plugin.corpus.index.scope import Scope
from mhqa_plugin.records.retrieved import cited
from mhqa_plugin.serving.app import create_app
from mhqa_plugin.serving.feedback import FeedbackFile
from mhqa_plugin.serving.service import Service
from tests.disk import write_files
from tests.helpers import ROOT

QUESTION = "Who leads the team that approves parental leave?"


@contextmanager
def serving(model, folder, token=None, queue_size=64, pages=(), originals=False, where=None):
    docs, feedback = shutil.copytree(ROOT / "fixtures/documents", folder / "docs"), folder / "said"
    write_files(docs, dict(pages))
    asker = load(model, always_answer=True).over(docs)
    asker = Asker(asker.predictor, asker.reader.limited_to(Scope.of(None, where)))
    service = Service(asker, queue_size)
    app = create_app(service, "docs", token, FeedbackFile(feedback), originals)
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


def wait_for(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def script(server, monkeypatch, answer, evidence, bridge=None, confidence=0.9, **more):
    """Makes the random model give this answer, from the sentences that have the `evidence`."""
    predict = type(server.asker.predictor).predict_questions.__get__(server.asker.predictor)

    def scripted(question, line):
        def place_of(words):
            index = next(n for n, p in enumerate(question.paragraphs) if words in p.text)
            start, spans = (
                question.paragraphs[index].text.index(words),
                question.paragraphs[index].sentence_spans,
            )
            own = [
                [index, n] for n, (a, b) in enumerate(spans) if a < start + len(words) and start < b
            ]
            return own, {"paragraph": index, "start": start, "end": start + len(words)}

        places = [place_of(words)[0] for words in evidence]
        cites = [[cited(question, *place) for place in own] for own in places]
        kind = answer if answer in ("yes", "no") else "span" if answer else "none"
        steps = [
            {"question": question.text, "answer": answer, "evidence": cites[-1], "words": None}
        ]
        if bridge:
            words, name = bridge
            first = {
                "question": f"What is {words}?",
                "answer": name,
                "evidence": cites[0],
                "words": words,
            }
            steps = [first, steps[0] | {"question": question.text.replace(words, name)}]
        others = [
            {
                "answer": words,
                "confidence": 0.5,
                "evidence": [cited(question, *place_of(words)[0][0])],
            }
            for words in more.get("others", ())
        ]
        return line | {
            "answer": answer,
            "answer_type": kind,
            "best_guess": more.get("guess", answer),
            "confidence": confidence,
            "answer_span": place_of(answer)[1] if kind == "span" else None,
            "answer_title_span": None,
            "supporting_sentences": [*chain(*places)],
            "evidence": [*chain(*cites)],
            "steps": steps,
            "alternatives": others,
        }

    monkeypatch.setattr(
        server.asker.predictor, "predict_questions", lambda qs: [*map(scripted, qs, predict(qs))]
    )
