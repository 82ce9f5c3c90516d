"""Span questions as they are, and with every paragraph that holds the answer removed."""

from itertools import islice
from pathlib import Path
from statistics import fmean

from more_itertools import divide

from benchmarks import common
from mhqa_plugin.api import load
from mhqa_plugin.records import read_questions
from mhqa_plugin.records.derived import answer_removed
from mhqa_plugin.scoring.abstention import abstention_scores, verdict_of


def main() -> None:
    parser = common.model_parser(__doc__)
    parser.add_argument("--work", type=Path, default=Path("runs/no-answer"))
    args = parser.parse_args()
    given = islice(read_questions(args.data), args.records)
    pairs = [(question, other) for question in given if (other := answer_removed(question))]
    questions = [question for pair in pairs for question in pair]
    lines = load(args.archive).predictor.predict_questions([q.unlabelled() for q in questions])
    common.write_records(args.work / "predictions.jsonl", lines)
    verdicts = list(filter(None, map(verdict_of, lines, questions)))
    print(f"{len(pairs)} questions, each twice")
    for name, value in abstention_scores(verdicts).items():
        print(f"{name} {100 * value:.1f}")
    for fifth in map(list, divide(5, sorted(verdicts, key=lambda v: v.confidence or 0))):
        if fifth:
            said = fmean(verdict.confidence or 0 for verdict in fifth)
            print(f"confidence {said:.2f}, right {fmean(v.guess_is_right for v in fifth):.2f}")


if __name__ == "__main__":
    main()
