"""Answer F1 with each paragraph given as one string, against the data set's own sentences."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

from benchmarks import common
from mhqa_plugin.api import load
from mhqa_plugin.records import Question, read_questions
from mhqa_plugin.scoring import score_question


def joined(question: Question) -> Question:
    paragraphs = (replace(paragraph, given_ends=None) for paragraph in question.paragraphs)
    return replace(question, paragraphs=tuple(paragraphs))


def main() -> None:
    parser = common.model_parser(__doc__)
    parser.add_argument("--work", type=Path, default=Path("runs/plain-text"))
    args = parser.parse_args()
    predictor = load(args.archive).predictor
    questions = list(islice(read_questions(args.data), args.records))
    bare, scores = [question.unlabelled() for question in questions], {}
    for name, given in {"split": bare, "joined": map(joined, bare)}.items():
        lines = [line for _, line in predictor.predict_entries(given)]
        common.write_records(args.work / f"{name}.jsonl", lines)
        scores[name] = [row["f1"] for row in map(score_question, lines, questions)]
        print(name, common.with_interval(scores[name]), flush=True)
    gains = [b - a for a, b in zip(scores["split"], scores["joined"], strict=True)]
    print("difference", common.with_interval(gains))


if __name__ == "__main__":
    main()
