"""Cross-validated accuracy on a small WikiHop file, beside two rules that need no model."""

import argparse
import json
from collections import Counter
from pathlib import Path
from random import Random

from benchmarks import common, memoised  # noqa: F401
from mhqa_plugin.corpus.files import file_values
from mhqa_plugin.graphs.recognizer import NameMatcher, entity_key
from mhqa_plugin.records import Question, read_questions

READERS = json.dumps({"wikihop": "wikihop_in_file_order"})


def most_mentioned(question: Question) -> float:
    """The chance that the most-mentioned candidate is right, with ties broken at random."""
    assert question.labels
    matcher = NameMatcher(map(entity_key, question.candidates))
    counts = Counter(m.key for p in question.paragraphs for m in matcher.find(p.text))
    most = max(counts.values(), default=0)
    best = [item for item in question.candidates if counts[entity_key(item)] == most]
    return (question.labels.answers[0] in best) / len(best)


def main() -> None:
    common.log_only_errors()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--reasoners", nargs="+", default=["bfr", "none"])
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--config", default="training_configs/wikihop_mentions_cpu.jsonnet")
    parser.add_argument("--extra", help="records that every fold trains on too")
    parser.add_argument("--work", type=Path, default=Path("runs/wikihop-cv"))
    args = parser.parse_args()
    records, questions = list(file_values(args.data, args.data)), list(read_questions(args.data))
    extra = list(file_values(args.extra, args.extra)) if args.extra else []
    order = Random(0).sample(range(len(records)), len(records))
    print("random pick", common.with_interval([1 / len(q.candidates) for q in questions]))
    print("most mentioned", common.with_interval([most_mentioned(q) for q in questions]))
    cache = json.dumps(str(args.work / "states"))
    for reasoner in args.reasoners:
        addition = f"""{{
            reasoner:: '{reasoner}', frozen:: true,
            dataset_reader+: {{ type: std.get({READERS}, super.type, super.type) }},
            model+: {{ encoder+: {{ type: 'memoised', cache: {cache} }} }},
        }}"""
        right: list[float] = []
        for fold in range(args.folds):
            held_out = order[fold :: args.folds]
            rest = [records[place] for place in order if place not in held_out]
            data = common.write_records(args.work / "train.jsonl", rest + extra)
            config = common.config_of(args.config, addition, args.work)
            run = common.train(config, data, args.work / "run")
            right += common.scores_of(run, [questions[place] for place in held_out], "accuracy")
        print(reasoner, common.with_interval(right), flush=True)


if __name__ == "__main__":
    main()
