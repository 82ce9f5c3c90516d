"""Recall of each retriever, side by side.

Without `--corpus`, the corpus is the records' own paragraphs, pooled. A record may quote its
evidence as `"evidence": [{"file": ..., "quote": ...}]`; it then counts only if all is found.
"""

import argparse
import time
from collections import defaultdict
from dataclasses import replace
from itertools import accumulate, islice
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from typing import Any

from allennlp.common import Params

from benchmarks import common
from mhqa_plugin.corpus.citation import Retrieved
from mhqa_plugin.corpus.files import file_values
from mhqa_plugin.corpus.index.corpora import update_index
from mhqa_plugin.corpus.text import words
from mhqa_plugin.records import Question, read_questions
from mhqa_plugin.records.reading import read_entries, without_errors
from mhqa_plugin.retrieval import HybridRetriever, Retriever
from mhqa_plugin.retrieval.scorer import write_pooled
from mhqa_plugin.scoring.selection import RETRIEVAL_DEPTHS, score_retrieval

# A passage counts only if it ends within so many characters for each place that is counted.
CHARACTERS_A_PASSAGE = 1000
_MOST_BETWEEN = 8


def _quotes(text: str, quote: str) -> bool:
    """Its words in order. A few more may stand between them, as a table's column names do."""
    said, wanted = words(text), words(quote)
    starts = (place for place, word in enumerate(said) if word == wanted[0])
    nearby = (iter(said[start : start + len(wanted) + _MOST_BETWEEN]) for start in starts)
    return any(all(word in near for word in wanted) for near in nearby)


def quotes_found(question: Question, record: dict[str, Any]) -> dict[str, float]:
    """Whether all the quotes are among the first passages, under the record's number of hops."""

    def has(passages: list[Retrieved], evidence: dict[str, str]) -> bool:
        own = (p for p in passages if evidence["file"] in (p["source"], *p["copies"]))
        return any(_quotes(passage["text"], evidence["quote"]) for passage in own)

    form, found = record.get("form") or record.get("kind", ""), {}
    group = "chains" if form in ("two_hop", "three_hop") else "others"
    for depth in RETRIEVAL_DEPTHS:
        first = (question.retrieved or ())[:depth]
        ends = accumulate(len(passage["text"]) for passage in first)
        first = [
            p for p, end in zip(first, ends, strict=True) if end <= depth * CHARACTERS_A_PASSAGE
        ]
        found[f"{group} all_at_{depth}"] = float(all(has(first, e) for e in record["evidence"]))
    return found


def by_text(question: Question) -> Question:
    assert question.labels
    return replace(question, labels=replace(question.labels, titles=()))


def main() -> None:
    common.log_only_errors()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--corpus", nargs="+")
    parser.add_argument("--pool", type=int, help="pool only the first records")
    parser.add_argument("--pool-also", nargs="+", default=[], help="further records to pool")
    parser.add_argument("--records", type=int, help="ask only so many questions")
    parser.add_argument("--skip", type=int, default=0, help="start after so many")
    parser.add_argument("--no-titles", action="store_true")
    parser.add_argument("--retrievers", nargs="+", default=["bm25", "breadth_first", "hybrid"])
    parser.add_argument("--reranker", help="also try breadth_first with this cross-encoder")
    args = parser.parse_args()
    questions = list(without_errors(read_entries(args.data, needs_context=False)))
    pairs = zip(questions, file_values(args.data, args.data), strict=True)
    asked = list(islice(pairs, args.skip, None))[: args.records]
    systems = {"re-ranked": {"reranker": args.reranker}} if args.reranker else {}
    with TemporaryDirectory() as folder:
        pooled = [*questions[: args.pool], *read_questions(args.pool_also)]
        corpus = args.corpus or [write_pooled(pooled, Path(folder, "p.jsonl"), not args.no_titles)]
        embedding = (
            HybridRetriever([], vectors=True).embedding if "hybrid" in args.retrievers else None
        )
        print(update_index(corpus, index := Path(folder, "index"), embedding=embedding).summary())
        for name in [*args.retrievers, *systems]:
            settings = Params({"corpus": str(index), **systems.get(name, {"type": name})})
            retriever, figures, times = Retriever.from_params(settings), defaultdict(list), []
            for question, record in asked:
                start = time.perf_counter()
                (filled,) = retriever.fill([by_text(question) if args.no_titles else question])
                times.append(time.perf_counter() - start)
                scores = quotes_found(filled, record) if record.get("evidence") else {}
                for key, value in (scores or score_retrieval(filled)).items():
                    figures[key.removeprefix("retrieval_")].append(value)
            said = (f"{key} {100 * fmean(values):.1f}" for key, values in sorted(figures.items()))
            print(f"{name}: {', '.join(said)}; {1000 * median(times):.0f} ms")


if __name__ == "__main__":
    main()
