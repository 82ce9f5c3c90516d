"""Runs the samples of the README and the docs, page by page, with tiny encoders and data.

A fence marked `file=NAME` is saved under that name, `bash` and `python` are run; `text` is not.
"""

import importlib
import re
import shlex
import shutil
import subprocess
import sys
import tarfile

import pytest
from allennlp.common import Params
from allennlp.common.params import parse_overrides, with_overrides

from mhqa_plugin.retrieval.scorer import write_pooled
from tests.helpers import DATA, ROOT, records, sample, succeed, write_lines

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)(?: file=(\S+))?\n(.*?)^```", re.DOTALL | re.MULTILINE)
# These install. `.ci/run` runs those of make, and tests/test_packaging.py builds the wheel.
INSTALLS = ("make test", "make lint", "pip install", "pip wheel", "python -m spacy download")
DUMP = "enwiki-20171001-pages-meta-current-withlinks-abstracts.tar.bz2"
SMALLER = {
    "benchmarks.large_corpus": ["--passages", "20"],
    # The stand-ins' encoder has no checkpoint; tests/test_benchmarks.py runs that system.
    "benchmarks.one_hop": ["--test-articles", "1", "--systems", "model", "fine_tuned"],
    "benchmarks.retrieval": ["--records", "2"],
    "benchmarks.cross_chunk": ["--train", "4", "--test", "4"],
    "benchmarks.wikihop_cv": ["--folds", "2", "--reasoners", "bfr"],
    "benchmarks.context_scaling": ["--factors", "1"],
    "benchmarks.plain_pipeline": ["--ranker", "tiny", "--reader", "tiny"],
    "benchmarks.speed": ["--ranker", "tiny", "--reader", "tiny", "--matrix", "32"],
    "benchmarks.start_up": ["--rounds", "0", "--model", "runs/multi-hop"],
    "benchmarks.frozen": ["--seeds", "13", "--records", "2", "--epochs", "1"],
    "benchmarks.step_time": ["--steps", "2"],
    "benchmarks.full_size": ["--records", "16", "--steps", "1"],
    "benchmarks.gpu": [
        "--cpu",
        "--questions",
        "2",
        "--size",
        "tiny",
        "--steps",
        "1",
        "--batch-size",
        "1",
        "--reasoners",
        "bfr",
        "--precisions",
        "fp32",
    ],
}


@pytest.fixture
def workspace(
    archive,
    selector_archive,
    checkpoint,
    shrink,
    squad_data,
    ready_stand_ins,
    tmp_path,
    monkeypatch,
):
    shutil.copytree(checkpoint("roberta"), tmp_path / "tiny")
    for name in ("bfr", "dfgn"):
        shutil.copytree(archive(f"hotpot_{name}").parent, tmp_path / "runs" / name)
    shutil.copytree(archive("multi_hop").parent, tmp_path / "runs" / "multi-hop")
    for name in ("paragraphs", "reranker"):
        shutil.copytree(selector_archive(name).parent, tmp_path / "runs" / name)
    for name in ("train.json", "dev.json", "hotpot_train.jsonl.gz", "part-1.jsonl", "part-2.jsonl"):
        write_lines(tmp_path / name, records()[:4])
    articles = [
        {"context": question.paragraphs[0].text, "question": question.text, "answers": ["the"]}
        for question in sample()[:3]
    ]
    write_lines(tmp_path / "covidqa.jsonl", articles)
    for dataset in ("wikihop", "2wiki", "musique"):
        (tmp_path / dataset).mkdir()
        for path in DATA.glob(f"{dataset}_*"):
            shutil.copy(path, tmp_path / dataset / path.name.partition("_")[2])
    for name in ("train-v1.1.json", "dev-v1.1.json"):
        shutil.copy(squad_data, tmp_path / name)
    succeed("mhqa", "init", tmp_path)
    shutil.copytree(ROOT / "fixtures" / "documents", tmp_path / "docs")
    shutil.copy(DATA / "folder_questions.jsonl", tmp_path / "questions.jsonl")
    with tarfile.open(tmp_path / DUMP, "w:bz2") as dump:
        dump.add(write_pooled(sample()[:4], tmp_path / "wiki_00"), "AA/wiki_00")
    from_file = Params.from_file

    def from_shrunk_file(path, params_overrides="", **kwargs):
        if not str(path).endswith(".jsonnet") or "fixtures" in str(path):
            return from_file(path, params_overrides, **kwargs)
        return Params(with_overrides(shrink(path), parse_overrides(params_overrides)))

    monkeypatch.setattr(Params, "from_file", from_shrunk_file)
    monkeypatch.setenv("ALLENNLP_LOG_LEVEL", "WARNING")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


def run_command(line, folder, monkeypatch):
    words = shlex.split(line, comments=True)
    if not words or " ".join(words).startswith(INSTALLS):
        return
    if words[:3] == ["allennlp", "mhqa", "serve"]:  # tests/serving runs it to its end.
        monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
        succeed(*words[1:], "--port", 0)
    elif words[2:3] == ["benchmarks.serving"]:  # Its server is a process, with no stand-ins.
        smaller = ["runs/multi-hop", *words[4:6], "--requests", "20"]
        monkeypatch.setattr(sys, "argv", [words[2], *smaller])
        importlib.import_module(words[2]).main()
    elif words[0] == "make":
        plan = ["make", "--dry-run", "--always-make", "MHQA_DATA=.", words[1]]
        recipe = subprocess.run(plan, cwd=ROOT, capture_output=True, text=True, check=True).stdout
        commands = re.findall(r"\.venv/bin/(allennlp .*)", recipe)
        assert commands
        for command in commands:
            # Only a checkpoint on a hub can be pinned, as in tests/stored.
            command = command.replace("--recover", "--force").replace("--adapters", "")
            run_command(command, folder, monkeypatch)
    elif words[:2] == ["python", "-m"]:
        monkeypatch.setattr(sys, "argv", [*words[2:], *SMALLER.get(words[2], [])])
        importlib.import_module(words[2]).main()
    else:
        assert words[0] == "allennlp"
        if words[1] == "train" and "--recover" not in words:
            shutil.rmtree(folder / words[words.index("-s") + 1], ignore_errors=True)
        succeed(*words[1:])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_samples_run(page, workspace, monkeypatch):
    namespace = {}
    for language, name, body in FENCE.findall(page.read_text(encoding="utf-8")):
        if name:
            (workspace / name).parent.mkdir(exist_ok=True)
            (workspace / name).write_text(body, encoding="utf-8")
        elif language == "python":
            exec(body, namespace)
        elif language == "bash":
            for line in body.replace("\\\n", " ").splitlines():
                run_command(line, workspace, monkeypatch)
        else:
            assert language == "text", "Mark this fence bash, python, text or file=NAME."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = target.partition("#")
        linked = page.parent / name if name else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
