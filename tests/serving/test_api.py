import json
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, given, settings

from mhqa_plugin.dataset_readers import MultiHopReader
from mhqa_plugin.records import parse_record
from mhqa_plugin.selection import BeamSelector
from mhqa_plugin.serving.feedback import as_record
from mhqa_plugin.serving.schemas import Feedback
from tests.helpers import ROOT, TINY, assert_close, cli, predict, succeed, write_lines
from tests.serving.server import QUESTION, serving, wait_for

DOCS = ROOT / "fixtures" / "documents"
MILL = {"question": "Who built the mill?", "paragraphs": [{"text": "Ida Brant built the mill."}]}


@pytest.fixture(scope="module")
def server(archive, tmp_path_factory):
    with serving(archive("multi_hop"), tmp_path_factory.mktemp("served")) as running:
        yield running


def ask(server, body=None, **options):
    return requests.post(f"{server.url}/ask", json=body or {"question": QUESTION}, **options)


def test_it_gives_the_line_that_predict_writes(server, archive, tmp_path):
    for record, flags in (({"question": QUESTION}, ["--corpus", server.docs]), (MILL, [])):
        data = write_lines(tmp_path / "asked", [record])
        (expected,) = predict(archive("multi_hop"), data, "--always-answer", *flags)
        assert_close(ask(server, record).json(), expected)
    as_curl_sends_it = requests.post(f"{server.url}/ask", data=json.dumps(MILL | {"id": 7}))
    assert as_curl_sends_it.json()["id"] == "7"
    assert requests.get(f"{server.url}/health").json() == {"status": "ok"}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"id": 1}, "question: Field required"),
        ({"question": "Who?", "context": ["It is Ida."]}, "context: Extra"),
        ({"question": " "}, "is empty"),
        ({"question": "Who?", "paragraphs": "/etc/hostname"}, "is a path"),
        ({"question": "Who?", "paragraphs": [3]}, "Paragraph 1"),
        ({"question": "\ud800"}, "nicode"),
    ],
)
def test_a_bad_request_is_told_why(body, cause, server):
    reply = ask(server, body)
    assert reply.status_code == 422
    assert cause in reply.json()["error"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9"}, 200),
        ({"Host": "[::1]:9", "Origin": "http://[::1]:9"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Host": "other.example@localhost"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:9"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
    ],
)
def test_other_sites_are_refused(headers, status, server):
    assert requests.get(server.url, headers=headers).status_code == status


def test_a_token(archive, tmp_path):
    with serving(archive("multi_hop"), tmp_path, token="sesame") as server:
        pages = ("", "source?file=teams.md", "original?file=teams.md", "files", "examples")
        for path in (*pages, "documents", "openapi.json"):
            assert requests.get(f"{server.url}/{path}").status_code == 401
        assert requests.post(f"{server.url}/search", json={"question": "Who?"}).status_code == 401
        assert requests.delete(f"{server.url}/feedback/1").status_code == 401
        assert ask(server, headers={"Authorization": "Bearer sesamé"}).status_code == 401
        assert ask(server, headers={"Authorization": "Bearer sesame", "Host": "wiki.example"}).ok
        assert ask(server, auth=("anyone", "sesame")).ok


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--host", "0.0.0.0"], "needs a token"),
        (["--port", 10**6], "Cannot listen"),
        (["--feedback", DOCS / "said.jsonl"], "among the documents"),
        (["--feedback", ROOT / "README.md"], "not a plain file of feedback"),
    ],
)
def test_what_it_will_not_start_with(flags, cause):
    assert cause in cli("mhqa", "serve", DOCS, *flags).err


def test_only_the_index_is_served(server):
    (server.docs / ".hidden.md").write_text("Secret.")
    for name in (".hidden.md", "../said", str(server.docs / "teams.md"), "people/../teams.md"):
        assert requests.get(f"{server.url}/source", {"file": name}).status_code == 404
    assert "Aiko" in requests.get(f"{server.url}/source", {"file": "teams.md", "passage": 99}).text


def test_a_large_request_is_refused_with_or_without_a_length(server):
    body = json.dumps({"question": "Who?", "paragraphs": "a " * 500_001}).encode()
    for data in (body, iter([body])):
        assert requests.post(f"{server.url}/ask", data=data).status_code == 413


def test_a_full_queue_is_refused_at_once_and_a_fault_stays_with_its_question(archive, tmp_path):
    with serving(archive("multi_hop"), tmp_path, queue_size=2) as server:
        predictor, entered, free = server.asker.predictor, Event(), Event()
        answer = predictor.predict_questions

        def slowly(questions):
            if questions:
                entered.set()
                free.wait(10)
            if any(question.text == "Fail?" for question in questions):
                raise RuntimeError("It failed.")
            return answer(questions)

        predictor.predict_questions = slowly
        with ThreadPoolExecutor(3) as clients:
            first = clients.submit(ask, server)
            entered.wait(10)
            waiting = [clients.submit(ask, server, {"question": q}) for q in ("Fail?", "Who?")]
            wait_for(lambda: len(server.service._jobs) == 2)
            assert ask(server).headers["Retry-After"] == "1"
            assert requests.get(server.url, {"q": "Who?"}).status_code == 429
            free.set()
            assert [job.result().status_code for job in (first, *waiting)] == [200, 500, 200]


def test_edits_show_without_a_restart(archive, tmp_path):
    with serving(archive("multi_hop"), tmp_path) as server:

        def sources():
            return {p["source"] for p in ask(server, {"question": "Zebra?"}).json()["retrieved"]}

        (server.docs / "zoo.md").write_text("The zebra is called Otto.")
        wait_for(lambda: sources() == {"zoo.md"})
        for path in filter(lambda path: path.is_file(), server.docs.rglob("*")):
            path.unlink()
        wait_for(lambda: not sources())


def test_feedback_is_training_data(server, archive, tmp_path):
    server.feedback.write_text("")
    for answer, status in (("ida  brant", 200), ("", 200), ("Yes", 200), ("Otto", 422)):
        verdict = MILL | {"question": f"Who built mill {len(answer)}?", "answer": answer}
        reply = requests.post(f"{server.url}/feedback", json=verdict)
        assert reply.status_code == status
    records = list(map(json.loads, server.feedback.read_text().splitlines()))
    assert [record.get("answer") for record in records] == ["Ida Brant", None, "yes"]
    given = {
        "train_data_path": str(server.feedback),
        "model.archive_file": str(archive("multi_hop")),
    }
    config = ROOT / "training_configs/fine_tune.jsonnet"
    succeed("train", config, "-s", tmp_path, "-o", json.dumps(given))
    scores = succeed("evaluate", tmp_path / "model.tar.gz", server.feedback).out
    assert re.search(r"questions +3", scores)


def test_a_marked_answer_is_read_in_training_wherever_it_stands():
    reader = MultiHopReader(TINY, BeamSelector(2), training_keep_sentences=[1])
    paragraphs = [{"text": f"Mill {n} is old. It is red. Otto saw it."} for n in "abcdef"]
    for place in range(len(paragraphs)):
        verdict = Feedback(
            question="Which mill?", paragraphs=paragraphs, answer="otto", paragraph=place
        )
        (example,) = reader.examples([parse_record(as_record(verdict))], training=True)
        instance = reader.instance(example)
        labels, passage = instance["labels"].values, instance["metadata"].metadata.passage
        (start,) = labels["starts"].nonzero()[0]
        assert (labels["has_answer"], passage.nodes[passage.token_to_node[start]].paragraph) == (
            1,
            place,
        )


@pytest.mark.parametrize("path", ["/ask", "/search", "/feedback"])
def test_schemathesis_finds_no_fault(path, server):
    operation = schemathesis.openapi.from_url(f"{server.url}/openapi.json")[path]["POST"]
    checks = [schemathesis.checks.not_a_server_error]
    for mode in schemathesis.GenerationMode:

        @given(operation.as_strategy(generation_mode=mode))
        @settings(
            max_examples=25,
            deadline=None,
            derandomize=True,
            database=None,
            suppress_health_check=list(HealthCheck),
        )
        def send(case):
            case.call_and_validate(checks=checks)

        send()


def test_ctrl_c_finishes_the_requests_in_hand(archive):
    command = [sys.executable, "-m", "mhqa_plugin", "mhqa", "serve", DOCS, "--port", "0"]
    command += ["--model", archive("multi_hop"), "--retriever", "breadth_first"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            url = re.search(r"http\S+", process.stdout.readline())[0]
            assert requests.get(f"{url}health").ok

            def body():
                yield b'{"question": '
                time.sleep(0.3)
                process.send_signal(signal.SIGINT)
                time.sleep(0.5)
                yield b'"Who leads the Hull Team?"}'

            assert requests.post(f"{url}ask", data=body()).json()["retrieved"]
            assert (process.communicate(timeout=20)[1], process.returncode) == ("", 0)
        finally:
            process.kill()
