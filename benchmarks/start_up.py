"""The time that commands take from a cold process with a warm cache, against `import torch`."""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

FIXTURES = Path(__file__).parents[1] / "fixtures"
_QUESTION = "Who leads the team that approves parental leave?"


def seconds_of(arguments: list[object]) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="mhqa:base")
    parser.add_argument("--corpus", default=FIXTURES / "documents")
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        (answers := Path(folder, "answers.jsonl")).write_text('{"id": "leave", "answer": "Ingrid"}')
        ours = ["-m", "mhqa_plugin", "mhqa"]
        by_words = ["--retriever", "breadth_first"]
        commands = {
            "import torch": ["-c", "import torch"],
            "ask": [*ours, "ask", args.corpus, _QUESTION, "--model", args.model, *by_words],
            "index": [*ours, "index", args.corpus, "-o", Path(folder, "index"), "--no-vectors"],
            "score": [*ours, "score", answers, FIXTURES / "data" / "folder_questions.jsonl"],
            "--help": ["-m", "mhqa_plugin", "--help"],
            "import mhqa_plugin": ["-c", "import mhqa_plugin"],
        }
        # The first round only fills the caches, unless it is the only one.
        rounds = [list(map(seconds_of, commands.values())) for _ in range(args.rounds + 1)]
    medians = list(map(median, zip(*rounds[1:] or rounds, strict=True)))
    for name, seconds in zip(commands, medians, strict=True):
        print(f"{name}: {seconds:.2f} s, {seconds / medians[0]:.2f} times the first")


if __name__ == "__main__":
    main()
