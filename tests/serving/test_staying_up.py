"""The server follows its folder, idles cheaply, and is not held up by any client."""

import json
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from threading import Event
from urllib.parse import urlsplit

import pytest
import requests

from tests.disk import text_on_disk, write_files
from tests.helpers import ROOT
from tests.serving.server import serving
from tests.serving.test_api import MILL, ask, wait_for


@contextmanager
def process_serving(*args):
    command = [sys.executable, "-m", "mhqa_plugin", "mhqa", "serve", "--port", "0", *args]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        try:
            process.url = re.search(r"http\S+(?=/)", process.stdout.readline())[0]
            assert requests.get(f"{process.url}/health").ok
            yield process
        finally:
            process.kill()


def sources(server):
    return {p["source"].rpartition("/")[2] for p in ask(server, ZEBRA).json()["retrieved"]}


def send(server, body, length=None):
    address = urlsplit(server.url)
    client = socket.create_connection((address.hostname, address.port))
    head = f"POST /ask HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length or len(body)}\r\n\r\n"
    client.sendall((head + body).encode())
    return client


ZEBRA = {"question": "Zebra?"}


def test_a_source_that_has_gone_is_empty_and_the_page_says_so(archive, cache, tmp_path):
    write_files(tmp_path, {"pub/a.md": "A zebra.", "pay.txt": "The zebra earns a quokka."})
    pub, pay = tmp_path / "pub", tmp_path / "pay.txt"
    with process_serving(pub, pay, "--model", archive("multi_hop")) as server:
        assert sources(server) == {"a.md", "pay.txt"}
        pay.unlink()
        write_files(pub, {"new/deep/b.md": "Another zebra."})
        wait_for(lambda: sources(server) == {"a.md", "b.md"})
        assert "Missing, and so not searched: pay.txt" in requests.get(server.url).text
        assert requests.get(f"{server.url}/health").json() == {"status": "degraded"}
        assert "quokka" not in text_on_disk(cache)
        pub.rename(tmp_path / "away")
        wait_for(lambda: not sources(server))
        (tmp_path / "away").rename(pub)
        pay.write_text("The zebra is back.")
        wait_for(lambda: len(sources(server)) == 3)
        assert requests.get(f"{server.url}/health").json() == {"status": "ok"}

        with send(server, '{"question": ', length=100):
            time.sleep(0.2)
            server.send_signal(signal.SIGTERM)
            server.wait(9)


def test_edits_are_noticed_without_looking_at_the_files(archive, tmp_path, monkeypatch):
    monkeypatch.setattr("mhqa_plugin.serving.watching._LEAST_SECONDS", 1000)
    with serving(archive("multi_hop"), tmp_path) as server:
        for files, expected in (
            ({"zoo/far/a.md": "A zebra."}, {"a.md"}),
            ({"zoo/far/b.md": "A zebra too."}, {"a.md", "b.md"}),
            ({"zoo/far/a.md": "A horse."}, {"b.md"}),
            ({"../.mhqaignore": "b.md"}, set()),
            ({"zoo/.mhqaignore": "!b.md"}, {"b.md"}),
        ):
            write_files(server.docs, files)
            wait_for(lambda expected=expected: sources(server) == expected)
        shutil.rmtree(server.docs / "zoo")
        write_files(server.docs, {"zoo/far/c.md": "A horse."})
        wait_for(lambda: not sources(server))
        write_files(server.docs, {"zoo/far/c.md": "A zebra."})
        wait_for(lambda: sources(server) == {"c.md"})


def test_without_notices_edits_still_show(archive, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError("OS file watch limit reached.")

    monkeypatch.setattr("mhqa_plugin.serving.watching.watch", refuse)
    monkeypatch.setattr("mhqa_plugin.serving.watching._SHARE_OF_CORE", 1)
    with serving(archive("multi_hop"), tmp_path) as server:
        write_files(server.docs, {"a.md": "A zebra."})
        wait_for(lambda: sources(server) == {"a.md"})


@pytest.fixture(scope="module")
def server(archive, tmp_path_factory):
    with serving(archive("multi_hop"), tmp_path_factory.mktemp("served")) as running:
        yield running


def test_too_much_to_read_is_refused_and_much_to_choose_from_is_not(server):
    long = [f"Ida Brant built mill {name}. " * 1000 for name in "abcde"]
    reply = ask(server, MILL | {"paragraphs": long})
    assert reply.status_code == 413 and "limit is 6,000" in reply.json()["error"]
    many = [f"Mill {number} was built by Ida Brant." for number in range(1000)]
    assert ask(server, MILL | {"paragraphs": many}).ok


def test_a_question_whose_client_left_is_dropped(server, monkeypatch):
    predictor, asked, free = server.asker.predictor, [], Event()
    answer = predictor.predict_questions

    def slowly(questions):
        asked.extend(question.text for question in questions)
        free.wait(10 * bool(questions))
        return answer(questions)

    monkeypatch.setattr(predictor, "predict_questions", slowly)
    with send(server, json.dumps(ZEBRA)):
        wait_for(lambda: asked)
        with send(server, json.dumps({"question": "Gone?"})):
            time.sleep(0.2)
        time.sleep(0.2)
        free.set()
        assert ask(server, {"question": "Here?"}).ok
    assert asked == ["Zebra?", "Here?"]


def test_a_stalled_body_is_given_up(server, monkeypatch):
    monkeypatch.setattr("mhqa_plugin.serving.guard.BODY_SECONDS", 0.1)
    with send(server, "{", length=100) as client:
        assert b" 408 " in client.recv(100)


def test_feedback_is_private_also_if_it_was_not(archive, tmp_path):
    earlier = (ROOT / "tests" / "releases" / "feedback_1.jsonl").read_text()
    write_files(tmp_path, {"said": earlier})
    with serving(archive("multi_hop"), tmp_path) as server:
        for kept in (earlier, ""):
            verdict = MILL | {"question": "Who was it?", "answer": "Ida"}
            assert requests.post(f"{server.url}/feedback", json=verdict).ok
            assert server.feedback.stat().st_mode & 0o777 == 0o600
            assert server.feedback.read_text().startswith(kept)
            server.feedback.unlink()
