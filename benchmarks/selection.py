"""How often each selector finds exactly the gold pair, and how fast."""

import argparse
import time
from itertools import islice

from more_itertools import chunked

from benchmarks import common
from mhqa_plugin.records import read_questions
from mhqa_plugin.scoring.selection import score_selection
from mhqa_plugin.selection import PairSelector, ParagraphSelector
from mhqa_plugin.selection.learned import CascadeSelector, ClassifierSelector


def main() -> None:
    common.log_only_errors()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--reranker", help="an archive of hotpot_reranker.jsonnet")
    parser.add_argument("--classifier", help="an archive of hotpot_paragraphs_cpu.jsonnet")
    parser.add_argument("--records", type=int)
    args = parser.parse_args()
    questions = list(islice(read_questions(args.data), args.records))
    selectors: dict[str, ParagraphSelector] = {"pairs": PairSelector()}
    if args.reranker:
        selectors["cascade"] = CascadeSelector(args.reranker)
    if args.classifier:
        selectors["classifier"] = ClassifierSelector(args.classifier)

    seconds = dict.fromkeys(selectors, 0.0)
    rows: dict[str, list[dict[str, float]]] = {name: [] for name in selectors}
    # Taking turns, so that a change in the machine's load meets all alike.
    for block in chunked(questions, 32):
        for name, selector in selectors.items():
            began = time.process_time()
            selections = selector.select_batch([question.unlabelled() for question in block])
            seconds[name] += time.process_time() - began
            for question, chosen in zip(block, selections, strict=True):
                rows[name].append(score_selection(question, chosen.read, chosen.ranking))

    exact = {name: [row["selection_em"] for row in rows[name]] for name in selectors}
    for name, selector in selectors.items():
        gain = [ours - fast for ours, fast in zip(exact[name], exact["pairs"], strict=True)]
        recall = sum(row["selection_recall_at_3"] for row in rows[name]) / len(questions)
        print(
            f"{name}: exact pair {common.with_interval(exact[name])}, "
            f"against pairs {common.with_interval(gain)}, recall at 3 {100 * recall:.1f}, "
            f"{len(questions) / seconds[name]:.1f} questions per CPU second"
        )
        if isinstance(selector, CascadeSelector):
            print(f"  the network read {selector.num_reranked} of {len(questions)} questions")


if __name__ == "__main__":
    main()
