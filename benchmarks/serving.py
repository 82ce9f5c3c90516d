"""`mhqa serve` on loopback, under many clients and while files are edited, against `predict`.

Each second, a note that no question retrieves is rewritten, so that every answer can be compared.
Memory is read from /proc.
"""

import argparse
import json
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

import requests

from benchmarks import common
from mhqa_plugin.api import load
from mhqa_plugin.corpus.files import file_values

_SAME = ("answer", "answer_type", "best_guess", "evidence")


def megabytes_of(process: subprocess.Popen[str]) -> int:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) // 1024


def edit(note: Path, stopped: Event) -> int:
    for number in count():
        note.write_text(f"Qzx{number} qzy.")
        if stopped.wait(1):
            return number
    raise AssertionError


def predicted(
    args: argparse.Namespace, folder: Path, records: list[Any]
) -> tuple[list[Any], float]:
    """As `allennlp predict --corpus` does it, without the time to load."""
    overrides = {"dataset_reader.retriever": {"corpus": str(folder)}}
    predictor = load(args.archive, overrides=overrides, int8=args.int8).predictor
    predictor.predict_json(records[0])
    data, began = common.write_records(folder.with_name("asked"), records), time.perf_counter()
    lines = [
        predictor.dump_line(x) for _, x in predictor.predict_entries(predictor.reader.entries(data))
    ]
    seconds = time.perf_counter() - began
    return list(map(json.loads, lines)), len(records) / seconds


def served(args: argparse.Namespace, folder: Path, records: list[Any]) -> tuple[list[Any], float]:
    command = [sys.executable, "-m", "mhqa_plugin", "mhqa", "serve", str(folder), "--port", "0"]
    command += ["--model", args.archive, *["--int8"] * args.int8]
    stopped, memory = Event(), []
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        ThreadPoolExecutor(args.clients) as clients,
        ThreadPoolExecutor(1) as editor,
    ):
        try:
            assert server.stdout is not None
            address = re.findall(r"http\S+", server.stdout.readline())[0]

            def ask(record: Any) -> Any:
                return requests.post(f"{address}ask", json=record, timeout=600)

            ask(records[0])
            edits, began, replies = (
                editor.submit(edit, folder / "qzx.txt", stopped),
                time.time(),
                [],
            )
            for number, reply in enumerate(clients.map(ask, records), 1):
                replies.append(reply)
                memory += [megabytes_of(server)] * (number % -(-len(records) // 10) == 0)
            seconds = time.time() - began
        finally:
            stopped.set()
            server.send_signal(signal.SIGINT)
    print(f"{sum(not reply.ok for reply in replies)} requests failed, over {edits.result()} edits")
    print("memory after each tenth, in MB:", *memory)
    return [reply.json() for reply in replies], len(records) / seconds


def main() -> None:
    common.log_only_errors()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive")
    parser.add_argument("folder")
    parser.add_argument("questions")
    parser.add_argument("--requests", type=int, default=2000)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--int8", action="store_true")
    args = parser.parse_args()
    asked = [{"question": line["question"]} for line in file_values(args.questions, args.questions)]
    records = list(islice(cycle(asked), args.requests))
    with TemporaryDirectory() as scratch:
        folder = shutil.copytree(args.folder, Path(scratch, "documents"))
        (folder / "qzx.txt").write_text("Qzx qzy.")
        expected, alone = predicted(args, folder, records)
        lines, rate = served(args, folder, records)
    pairs = list(zip(lines, expected, strict=True))
    same = sum(all(ours.get(key) == theirs.get(key) for key in _SAME) for ours, theirs in pairs)
    gap = max(abs(ours.get("confidence", 2) - theirs["confidence"]) for ours, theirs in pairs)
    print(
        f"{same} of {len(lines)} have predict's answer and evidence; confidence is within {gap:.1g}"
    )
    print(f"{rate:.2f} questions/s, {rate / alone:.0%} of predict's {alone:.2f}")


if __name__ == "__main__":
    main()
