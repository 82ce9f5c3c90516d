"""What the server says of its documents, the originals, search, and the feedback file."""

import json
from datetime import UTC, datetime

import pytest
import requests

from mhqa_plugin.serving.feedback import FeedbackFile, as_record
from mhqa_plugin.serving.schemas import Feedback
from tests.corpus.documents.files import pdf
from tests.helpers import cli, succeed
from tests.serving.server import QUESTION, serving, wait_for

PAGES = {
    "page.html": "<p>The walrus naps.</p><script>alert(1)</script>",
    "plan.pdf": pdf(["The first page is dull."], ["The puffin nests here."]),
    "rows.jsonl": '{"text": "Open to all.", "tier": "open"}\n'
    '{"text": "Closed off.", "tier": "shut"}\n',
    "photo.png": "No text.",
    "secret.md": "Hush.",
    "index.rst": "It is a list.\n\n.. include:: secret.md\n",
    ".mhqaignore": "secret.md",
}


@pytest.fixture(scope="module")
def server(archive, tmp_path_factory):
    with serving(archive("multi_hop"), tmp_path_factory.mktemp("served"), pages=PAGES) as running:
        yield running


def get(server, path, **query):
    return requests.get(f"{server.url}/{path}", query, auth=("", "sesame"))


def test_documents_come_in_pages_and_ignored_files_are_only_counted(server):
    whole, first = get(server, "documents").json(), get(server, "documents", limit=5).json()
    rest = get(server, "documents", offset=first["next"]).json()
    assert first["documents"] + rest["documents"] == whole["documents"] and rest["next"] is None
    assert (len(whole["documents"]), whole["ignored"]) == (9, 1) and "secret" not in json.dumps(
        whole
    )
    assert [file["source"] for file in whole["skipped"] if file["reason"]] == ["photo.png"]
    age = datetime.now(UTC) - datetime.fromisoformat(whole["documents"][0]["read_at"])
    assert 0 <= age.total_seconds() < 3600
    (server.docs / "late.docx").write_text("It is no Word file.")
    wait_for(lambda: "late.docx" in get(server, "documents").text)


def test_every_way_to_search_gives_what_ask_retrieves(server):
    found = requests.post(f"{server.url}/search", json={"question": QUESTION}).json()
    assert (
        found["passages"] == server.asker.search(QUESTION) == server.asker.ask(QUESTION).retrieved
    )
    assert json.loads(succeed("mhqa", "search", server.docs, QUESTION, "--json").out) == found
    assert "people/leave.md:" in succeed("mhqa", "search", server.docs, QUESTION).out
    assert "walrus naps" in succeed("mhqa", "search", server.docs, "walrus").out
    assert "Give a question" in cli("mhqa", "search", server.docs).err
    least = found["passages"][1]["chance"]
    for filters, keeps in (
        ({"within": "teams.md"}, lambda passage: passage["source"] == "teams.md"),
        ({"min_confidence": least}, lambda passage: passage["chance"] >= least),
    ):
        own = requests.post(f"{server.url}/search", json={"question": QUESTION, **filters}).json()
        assert own["passages"] and all(map(keeps, own["passages"])) and own != found
    assert requests.post(f"{server.url}/search", json={"question": " "}).status_code == 422


def test_an_original_never_runs_as_our_page(server):
    reply = get(server, "original", file="page.html")
    assert reply.text == PAGES["page.html"]
    assert reply.headers["Content-Type"] == "application/octet-stream"
    assert reply.headers["Content-Disposition"].startswith("attachment")
    assert reply.headers["Content-Security-Policy"].startswith("sandbox")
    assert get(server, "original", file="plan.pdf").headers["Content-Type"] == "application/pdf"
    for name in ("secret.md", "photo.png", ".mhqaignore", "../said", str(server.docs / "teams.md")):
        assert get(server, "original", file=name).status_code == 404


def test_a_pdf_opens_at_the_page_of_the_evidence(server):
    (passage,) = server.asker.search("Where is the puffin?")
    start, key = (
        passage["text"].index("The puffin"),
        server.asker.retriever.index.files["plan.pdf"].key,
    )
    place = {"passage": passage["number"], "start": start, "end": start + 9, "v": key}
    assert "original?file=plan.pdf#page=2" in get(server, "source", file="plan.pdf", **place).text


@pytest.mark.parametrize("originals", [False, True])
def test_with_a_token_originals_must_be_allowed(originals, archive, tmp_path):
    with serving(archive("multi_hop"), tmp_path, token="sesame", originals=originals) as server:
        assert get(server, "original", file="teams.md").ok == originals
        assert ("Open the original" in get(server, "source", file="teams.md").text) == originals
        server.service.watcher._stopped.set()
        (server.docs / "teams.md").write_text("It was never indexed.")
        assert "never indexed" not in get(server, "original", file="teams.md").text


def test_what_lies_outside_the_served_part_is_not_shown(archive, tmp_path):
    with serving(archive("multi_hop"), tmp_path, pages=PAGES, where={"tier": "open"}) as server:
        shown = get(server, "source", file="rows.jsonl").text
        assert "Open to all" in shown and "Closed off" not in shown
        assert get(server, "examples").ok
        assert get(server, "original", file="rows.jsonl").status_code == 404
        assert "teams.md" not in (listed := get(server, "documents").text) and "photo" not in listed


def test_a_verdict_replaces_only_its_own_question_in_a_file_of_any_age(tmp_path):
    old = [
        {"id": digit * 32, "question": text, "paragraphs": [{"text": "Ada."}], "answer": "Ada"}
        for digit, text in zip("abc", ("Who?", "Who else?", "Who?"), strict=True)
    ]
    (path := tmp_path / "said").write_text("\n".join(map(json.dumps, old)) + "\n{spoiled")
    file = FeedbackFile(path)
    file.save(new := as_record(Feedback(question=" who ", paragraphs=[{"text": "Bo."}], answer="")))
    assert path.read_text().splitlines() == [json.dumps(old[1]), "{spoiled", json.dumps(new)]
    assert (file.remove(new["id"]), file.remove(new["id"])) == (True, False)
    assert file.id_for("Who else?") == "b" * 32 and path.stat().st_mode & 0o077 == 0
