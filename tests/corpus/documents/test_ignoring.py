import json
import shutil
import subprocess
from random import Random

import pytest

from mhqa_plugin import load
from mhqa_plugin.corpus.documents import list_files
from tests.disk import run_unprivileged, text_on_disk, write_files
from tests.helpers import cli, predict, succeed, write_lines

NOTE = "A note on rope."
PROJECT = {
    ".gitignore": "secrets.txt\ndrafts/\n*.log.md\n",
    ".mhqaignore": "/private\n",
    "guide.md": NOTE,
    "secrets.txt": "The rope code is quokka.",
    "drafts/plan.md": "The rope plan is quokka.",
    "private/pay.md": "The rope pay is quokka.",
    "team/.gitignore": "!kept.log.md\nown.md\n",
    "team/kept.log.md": NOTE,
    "team/other.log.md": "The rope log is quokka.",
    "team/own.md": "The rope owner is quokka.",
    "team/private/open.md": NOTE,
    "node_modules/left/README.md": "The rope module is quokka.",
    "env/pyvenv.cfg": "home = /usr/bin",
    "env/lib/LICENSE.txt": "The rope licence is quokka.",
    "tokens.json": '["rope quokka", "sk-quokka"]',
    "settings.json": '{"content": "quokka", "key": "quokka"}',
    "keys.json": '{"quokka": 1}',
    "notes.jsonl": json.dumps({"text": NOTE}) + '\n"rope quokka"\n',
}
READ = {"guide.md", "notes.jsonl", "team/kept.log.md", "team/private/open.md"}


@pytest.fixture
def project(tmp_path):
    return write_files(tmp_path / "project", PROJECT)


def sources(*args):
    lines = succeed("mhqa", "passages", *args).out.splitlines()
    return {json.loads(line)["source"] for line in lines}


def test_what_is_ignored_is_counted_and_listed_with_its_reason(project):
    assert sources(project) == READ
    rows = succeed("mhqa", "passages", project).err.splitlines()
    assert "secrets.txt: ignored, as a .gitignore lists it." in rows
    assert "env: ignored, as it is a folder of dependencies." in rows
    assert rows[-1].endswith("3 skipped, 7 ignored.")


def test_the_rules_hold_wherever_a_folder_is_named(project, archive, cache, tmp_path):
    model, asked = archive("multi_hop"), write_lines(tmp_path / "q", [{"question": "Rope?"}])
    succeed("mhqa", "index", project, "-o", tmp_path / "index", "--exclude", "team")
    line = succeed("mhqa", "ask", project, "Rope?", "--model", model, "--json", "--exclude", "team")
    for retrieved in (
        json.loads(line.out)["retrieved"],
        predict(model, asked, "--corpus", tmp_path / "index")[0]["retrieved"],
        predict(model, asked, "--corpus", project, "--exclude", "team/")[0]["retrieved"],
        load(model).over(project, exclude="team/**").ask("Rope?").retrieved,
    ):
        assert {passage["source"] for passage in retrieved} == {"guide.md", "notes.jsonl"}
    assert "quokka" not in text_on_disk(cache) + text_on_disk(tmp_path / "index")
    everything = load(model).over(project, "bm25", ignore=False, num_passages=50).ask("Rope?")
    assert "secrets.txt" in {passage["source"] for passage in everything.retrieved}
    load(model).over(project)
    assert "quokka" not in text_on_disk(cache)
    refused = cli("mhqa", "ask", tmp_path / "index", "Rope?", "--model", model, "--exclude", "a")
    assert "Give ignore options to `mhqa index`" in refused.err


def test_no_ignore_keeps_exclusions(project):
    found = sources(project, "--no-ignore", "--exclude", "*.txt")
    assert {"drafts/plan.md", "node_modules/left/README.md"} <= found
    assert not found & {"secrets.txt", "tokens.json"}


@pytest.mark.parametrize("glob", ["team", "./team", "project/team/", "{root}/team"])
def test_an_exclusion_may_be_typed_as_a_shell_completes_it(glob, project, monkeypatch):
    monkeypatch.chdir(project.parent)
    assert sources("project", "--exclude", glob.format(root=project)) == {"guide.md", "notes.jsonl"}


def test_what_is_named_is_read_and_the_parents_other_rules_hold(project):
    write_files(project, {"drafts/secrets.txt": NOTE, "drafts/old/a.md": NOTE})
    assert sources(project / "secrets.txt") == {"secrets.txt"}
    assert sources(project / "tokens.json") == {"tokens.json"}
    assert sources(project / "drafts") == {"plan.md", "old/a.md"}
    assert sources(project / "team") == {"kept.log.md", "private/open.md"}
    (project / ".gitignore").write_text("*\n")
    assert sources(project / "drafts") == {"plan.md", "old/a.md", "secrets.txt"}
    assert cli("mhqa", "passages", project / "secrets.txt", "--exclude", "*.txt").code == 1


def test_a_repository_is_not_bound_by_the_one_around_it(project):
    write_files(project, {"team/.git/info/exclude": "open.md"})
    assert sources(project / "team") == {"kept.log.md", "other.log.md"}


def test_the_global_ignore_file_holds_in_a_repository(project, tmp_path, monkeypatch):
    write_files(tmp_path, {"git/ignore": "guide.md", "project/.git/HEAD": ""})
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    assert sources(project) == READ - {"guide.md"}


def test_a_link_does_not_lead_around_the_rules(project):
    (project / "a.txt").symlink_to("secrets.txt")
    (project / "b.md").symlink_to("drafts/plan.md")
    (project / "c.md").symlink_to("guide.md")
    assert sources(project) == READ | {"c.md"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_ignore_file_as_people_save_it(encoding, tmp_path):
    rules = "café.md  \r\n!\r\n[z-a]\r\n[[:digit:]].md\r\n".encode(encoding)
    write_files(tmp_path, {".gitignore": rules, "cafe\u0301.md": NOTE, "1.md": NOTE, "a.md": NOTE})
    assert sources(tmp_path) == {"a.md"}


def test_a_folder_that_cannot_be_entered_or_whose_rules_cannot_be_read_is_named(project, tmp_path):
    write_files(project, {"shut/a.md": NOTE})
    (project / "shut").chmod(0o644)
    (project / "team" / ".gitignore").chmod(0)
    result = run_unprivileged("mhqa", "index", project, "-o", tmp_path / "index")
    (project / "shut").chmod(0o755)
    assert "from 2 files" in result.out
    assert "shut: it cannot be opened (Permission denied)" in result.err
    assert "team: its .gitignore cannot be opened" in result.err


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("seed", range(40))
def test_the_rules_agree_with_git(seed, tmp_path):
    random, folders = Random(seed), ["", "a/", "b/", "a/a/", "a/b/", "b/a/", "a/b/a/"]
    parts = ["a", "b", "*", "**", "x.md", "*.md", "?.txt", "[xy].*", "y.txt"]

    def pattern():
        inner = "/".join(random.choices(parts, k=random.choice([1, 1, 2, 3])))
        return f"{random.choice(['', '', '!'])}{random.choice(['', '', '/'])}{inner}" + (
            random.choice(["", "", "/"])
        )

    write_files(tmp_path, {f"{f}{name}": NOTE for f in folders for name in ("x.md", "y.txt")})
    for folder in ["", *random.sample(folders, 2)]:
        write_files(tmp_path, {f"{folder}.gitignore": "\n".join(pattern() for _ in range(3))})
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    listed = ["git", "-C", tmp_path, "ls-files", "--others", "--exclude-standard"]
    expected = subprocess.run(listed, capture_output=True, text=True, check=True).stdout.split()
    assert list(list_files([tmp_path]).files) == [n for n in expected if "gitignore" not in n]


@pytest.mark.parametrize(("pattern", "read"), [("secret*", ["a.md"]), ("*", ["a.md", "secret.md"])])
def test_a_pattern_that_also_matches_the_named_folder(pattern, read, tmp_path):
    write_files(tmp_path, {".gitignore": pattern, "secrets/a.md": NOTE, "secrets/secret.md": NOTE})
    assert list(list_files([tmp_path / "secrets"]).files) == read
