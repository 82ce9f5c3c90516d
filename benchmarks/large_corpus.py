"""Time, memory and disk for a generated corpus of linked passages, and for a tenth of it."""

import argparse
import json
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import common
from mhqa_plugin.corpus.index.corpora import update_index
from mhqa_plugin.corpus.text import STOP_WORDS
from mhqa_plugin.retrieval import Bm25Retriever, BreadthFirstRetriever

PER_FILE, VOCABULARY, WORDS = 10_000, 500_000, 48
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]


def word(number: int) -> str:
    number, last = divmod(number, len(SYLLABLES))
    return (word(number - 1) if number else "") + SYLLABLES[last]


def name(number: int) -> str:
    return f"{word(3000 + number * 7 % 4999)} {word(9000 + number // 5)}".title()


def write_corpus(folder: Path, count: int) -> list[str]:
    """Words follow Zipf's law, and each passage names two others. Returns some questions."""
    generator, questions = np.random.default_rng(0), []
    words = np.array([*sorted(STOP_WORDS), *map(word, range(VOCABULARY))], dtype=object)
    for start in range(0, count, PER_FILE):
        size = min(PER_FILE, count - start)
        rows = words[(len(words) ** generator.random((size, WORDS))).astype(int) - 1]
        records = []
        for number, row in enumerate(rows, start):
            one, other = map(name, generator.integers(count, size=2).tolist())
            text = f"{name(number)} is {' '.join(row[:24])} {one}. It {' '.join(row[24:])} {other}."
            records.append({"title": name(number), "text": text})
            if number % max(count // 200, 1) == 0:
                questions.append(" ".join([*row[:6], name(number), *rows[0, :5]]))
        common.write_records(folder / f"{start}.jsonl", records)
    return questions


def indexed(corpus: Path, index: Path) -> tuple[float, float]:
    """Seconds, and the process's peak memory in GB."""
    start = time.perf_counter()
    update_index([corpus], index)
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def measure(folder: Path, count: int) -> dict[str, float]:
    corpus, index = folder / "corpus", folder / "index"
    questions, figures = write_corpus(corpus, count), {"passages": float(count)}
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        figures["index_s"], figures["peak_gb"] = pool.submit(indexed, corpus, index).result()
    figures["disk_gb"] = sum(path.stat().st_size for path in index.iterdir()) / 1e9
    for label, kind in (("bm25_ms", Bm25Retriever), ("breadth_first_ms", BreadthFirstRetriever)):
        retriever, times = kind(str(index)), []
        for question in questions:
            start = time.perf_counter()
            retriever.search(question)
            times.append(time.perf_counter() - start)
        figures[label] = 1000 * median(times)
    (corpus / "note.txt").write_text("One more note.")
    figures["add_a_note_s"], _ = indexed(corpus, index)
    common.write_records(corpus / "0.jsonl", [{"text": text} for text in questions])
    figures["replace_a_file_s"], _ = indexed(corpus, index)
    return {label: round(value, 2) for label, value in figures.items()}


def main() -> None:
    common.log_only_errors()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passages", type=int, default=10**6)
    args = parser.parse_args()
    for count in (args.passages // 10, args.passages):
        with TemporaryDirectory() as folder:
            print(json.dumps(measure(Path(folder), count)), flush=True)


if __name__ == "__main__":
    main()
