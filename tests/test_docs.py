"""Runs and checks the samples of the README and the docs, with tiny encoders and data.

A fence marked `file=NAME` is saved under that name, `bash` and `python` are run; `text` is not.
"""

import importlib
import io
import json
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from allennlp.common import Params
from allennlp.common.params import parse_overrides, with_overrides

from mhqa_plugin.retrieval.scorer import write_pooled
from mhqa_plugin.storage.checksums import verified_files
from tests.helpers import DATA, ROOT, records, sample, succeed, write_lines

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)(?: file=(\S+))?\n(.*?)^```", re.DOTALL | re.MULTILINE)
# These install. `.ci/run` runs those of make, and tests/test_packaging.py builds the wheel.
INSTALLS = ("make test", "make lint", "pip install", "pip wheel", "python -m spacy download")
# tests/test_paper.py runs these.
RECIPES = ("make paper",)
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
    "benchmarks.paper_tables": ["--seeds", "13", "--epochs", "1"],
    "benchmarks.order": ["--seeds", "13", "--epochs", "1"],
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


def written(words, *flags):
    """What a command wrote to the file that one of these flags names."""
    named = [words[place + 1] for place, word in enumerate(words) if word in flags]
    return Path(named[0]).read_text(encoding="utf-8") if named else None


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def are_predictions(text):
    lines = json_lines(text)
    read = [x for x in lines if x.get("retrieved") != []]
    return read and all(x["paragraphs"] and (x.get("ranking") or x["reasoning"]) for x in read)


def has_trained(words):
    run = Path(words[words.index("-s") + 1])
    loss = json.loads((run / "metrics_epoch_0.json").read_text())["training_loss"]
    return (run / "model.tar.gz").is_file() and 0 < loss < 1000


# By command, whether its output is sound, from its words and what it printed. With random
# encoders that is all that can be said; tests/test_ready_models.py checks the README's answer.
CHECKS = {
    "train": lambda words, out: has_trained(words),
    "predict": lambda words, out: are_predictions(written(words, "--output-file") or out),
    "evaluate": lambda words, out: re.search(r"(?m)^(Answer|accuracy|selection_em) +\d", out),
    "ask": lambda words, out: re.search(r"(?s)(Evidence|Nearest passages):\n.*   \S+\.\w+:\d", out),
    "search": lambda words, out: re.search(r"1\. \S+%, .*\n +\S+\.\w+:\d", out),
    "check": lambda words, out: re.search(r"all +\d+ +[1-9]", out) and written(words, "-o"),
    "serve": lambda words, out: out.startswith("Ask at http://"),
    "index": lambda words, out: re.search(r"has [1-9][\d,]* passages from", out),
    "passages": lambda words, out: (
        {bool(x["text"] and x["source"]) for x in json_lines(out)} == {True}
    ),
    "cache": lambda words, out: re.search(r"\d MB  (in|deleted from) ", out.splitlines()[-1]),
    "models": lambda words, out: out.count("## What it is bad at") == 2,
    "init": lambda words, out: Path(words[-1], "training_configs", "fine_tune.jsonnet").is_file(),
    "inspect": lambda words, out: (
        json.loads(out)["records"] > json.loads(out)["counts"]["bad_record"]
    ),
    "explain": lambda words, out: (
        'class="verdict"' in (written(words, "-o") or Path("report.html").read_text())
    ),
    "save": lambda words, out: verified_files(Path(words[words.index("-o") + 1])),
    "fit-selector": lambda words, out: len(json.loads(written(words, "-o"))) > 4,
    "fit-retriever": lambda words, out: json.loads(written(words, "-o"))["output.weight"],
    "queries": lambda words, out: json_lines(written(words, "-o"))[0]["candidates"],
    "score": lambda words, out: 0 <= json.loads(out)["f1"] <= 1,
    "export": lambda words, out: len(json.loads(Path(words[-1]).read_text())["answer"]) == 4,
    "merge": lambda words, out: (
        [x["id"] for x in json_lines(written(words, "-o"))] == [r["_id"] for r in records()[:4]]
    ),
    "analyze": lambda words, out: json.loads(written(words, "-o") or out)["questions"] > 0,
    "compare": lambda words, out: re.search(r'\(-?\d.* to -?\d.*\) \||"difference"', out),
    "sweep": lambda words, out: re.search(r"\(-?\d.* to -?\d.*\) \|", out),
}


def run_allennlp(words, monkeypatch):
    command = words[1] if words[0] == "mhqa" else words[0]
    if command == "serve":  # tests/serving runs it to its end.
        monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
        words = [*words, "--port", "0"]
    elif command == "train" and "--recover" not in words:
        shutil.rmtree(words[words.index("-s") + 1], ignore_errors=True)
    out = succeed(*words).out
    assert CHECKS[command](words, out), f"{words} printed {out[-2000:]}"


def run_benchmark(module, arguments, monkeypatch):
    if module == "benchmarks.serving":  # Its server is a process, with no stand-ins.
        arguments = ["runs/multi-hop", *arguments[1:3], "--requests", "20"]
    monkeypatch.setattr(sys, "argv", [module, *arguments, *SMALLER.get(module, [])])
    with redirect_stdout(io.StringIO()) as out:
        importlib.import_module(module).main()
    assert re.search(r"\d", out.getvalue()) and not re.search(r"\bnan\b", out.getvalue()), module


def run_command(words, monkeypatch):
    if words[0] == "make":
        plan = ["make", "--dry-run", "--always-make", "MHQA_DATA=.", words[1]]
        recipe = subprocess.run(plan, cwd=ROOT, capture_output=True, text=True, check=True).stdout
        commands = re.findall(r"\.venv/bin/allennlp (.*)", recipe)
        assert commands
        for command in commands:
            # Only a checkpoint on a hub can be pinned, as in tests/storage.
            command = re.sub(r"--adapters|--rank \d+", "", command.replace("--recover", "--force"))
            run_allennlp(shlex.split(command), monkeypatch)
    elif words[:2] == ["python", "-m"]:
        run_benchmark(words[2], words[3:], monkeypatch)
    else:
        assert words[0] == "allennlp"
        run_allennlp(words[1:], monkeypatch)


def samples_of(page):
    """Each as its kind, its text or words, and the name of a file."""
    for language, name, body in FENCE.findall(page.read_text(encoding="utf-8")):
        if name or language == "python":
            yield "file" if name else "python", body, name
        elif language == "bash":
            lines = (shlex.split(x, comments=True) for x in body.replace("\\\n", " ").splitlines())
            own = (x for x in lines if x and not " ".join(x).startswith(INSTALLS + RECIPES))
            yield from (("bash", x, "") for x in own)
        else:
            assert language == "text", f"Mark a fence of {page} bash, python, text or file=NAME."


@pytest.mark.parametrize("page", [p for p in PAGES if any(samples_of(p))], ids=lambda p: p.name)
def test_samples_run(page, workspace, monkeypatch):
    namespace = {}
    for kind, body, name in samples_of(page):
        if kind == "file":
            (workspace / name).parent.mkdir(exist_ok=True)
            (workspace / name).write_text(body, encoding="utf-8")
        elif kind == "python":
            with redirect_stdout(io.StringIO()) as out:
                exec(body, namespace)
            assert len(out.getvalue().splitlines()) >= body.count("print(") > 0
            assert "answer = " not in body or (
                namespace["answer"].evidence and namespace["answer"].best_guess
            )
        else:
            run_command(body, monkeypatch)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = target.partition("#")
        linked = page.parent / name if name else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
