"""Answer F1 with the questions in lower case, to set beside that of `evaluate --always-answer`."""

import argparse
from dataclasses import replace
from itertools import islice

from benchmarks import common
from mhqa_plugin.api import load
from mhqa_plugin.records import read_questions
from mhqa_plugin.scoring import score_question


def main() -> None:
    common.log_only_errors()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("--records", type=int)
    args = parser.parse_args()
    questions = list(islice(read_questions(args.data), args.records))
    lowered = [replace(q.unlabelled(), text=q.text.lower()) for q in questions]
    lines = load(args.model, always_answer=True).predictor.predict_questions(lowered)
    print("F1", common.with_interval([row["f1"] for row in map(score_question, lines, questions)]))


if __name__ == "__main__":
    main()
