"""What each part of hybrid search adds: recall without it, over folders with quoted evidence.

Each FOLDER has `documents/` and `questions.jsonl`. The scorer is not fitted again.
"""

import argparse
from collections import defaultdict
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from benchmarks import common
from benchmarks.retrieval import quotes_found
from mhqa_plugin.corpus.files import file_values
from mhqa_plugin.records import Question
from mhqa_plugin.retrieval import BreadthFirstRetriever, HybridRetriever, hops
from mhqa_plugin.retrieval.encoders import CrossEncoder
from mhqa_plugin.retrieval.pool import Pool

WITHOUT = {
    "nothing": nullcontext,
    "vectors": lambda: patch.object(HybridRetriever, "_embedder", lambda _: None),
    "asking again": lambda: patch.object(hops, "_is_part", lambda *_: False),
    "a rival bridge": lambda: patch.object(hops, "_RIVAL", 1.0),
    "a third hop": lambda: patch.object(hops, "MAX_HOPS", 2),
    "sides": lambda: patch.object(hops, "_each_side", lambda *_: ()),
    "links": lambda: patch.object(Pool, "follow", lambda *_: None),
    "all but words and links": nullcontext,
}


def main() -> None:
    common.log_only_errors()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    args, figures = parser.parse_args(), defaultdict(lambda: defaultdict(list))
    with patch.object(CrossEncoder, "_judged", cache(CrossEncoder._judged)):
        for folder in args.folders:
            path, documents = str(folder / "questions.jsonl"), str(folder / "documents")
            records = [record for record in file_values(path, path) if record.get("evidence")]
            hybrid, by_words = HybridRetriever(documents), BreadthFirstRetriever(documents)
            for part, leaving_out in WITHOUT.items():
                retriever = by_words if part.startswith("all") else hybrid
                with leaving_out():
                    filled = retriever.fill([Question("", r["question"], ()) for r in records])
                for question, record in zip(filled, records, strict=True):
                    for key, value in quotes_found(question, record).items():
                        figures[part][key].append(value)
    for part, own in figures.items():
        print(
            f"Without {part}:",
            ", ".join(f"{k} {100 * fmean(v):.1f}" for k, v in sorted(own.items())),
        )


if __name__ == "__main__":
    main()
