"""One-hop questions about long articles: a model, its checkpoint alone, and the model fine-tuned.

Each question gets the two passages of its article that BM25 ranks first. The last articles are
the test, and fine-tuning takes a seeded sample of the others' questions.
"""

import argparse
import time
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import torch
from more_itertools import map_reduce
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

from benchmarks import common
from mhqa_plugin.api import load
from mhqa_plugin.models.span_search import best_spans
from mhqa_plugin.records import Question, parse_record, read_questions
from mhqa_plugin.retrieval.retriever import Bm25Retriever
from mhqa_plugin.scoring import score_question
from mhqa_plugin.storage.loading import StoredModel

SYSTEMS = ("checkpoint", "model", "fine_tuned")


def with_passages(questions: list[Question]) -> list[dict[str, Any]]:
    records = []
    for text, own in map_reduce(questions, lambda question: question.paragraphs[0].text).items():
        with TemporaryDirectory() as folder:
            Path(folder, "article.txt").write_text(text, encoding="utf-8")
            filled = Bm25Retriever(folder, num_passages=2).fill(own)
        records += [
            {
                "id": old.id,
                "question": old.text,
                "answers": list(old.labels.answers),
                "paragraphs": [paragraph.text for paragraph in new.paragraphs] or [text[:500]],
            }
            for old, new in zip(own, filled, strict=True)
        ]
    return records


@torch.inference_mode()
def checkpoint_answers(name: str, questions: list[Question]) -> list[str]:
    """As transformers' pipeline would: the likeliest span of any passage, each read alone."""
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForQuestionAnswering.from_pretrained(name, dtype=torch.float32)

    def best(question: str, text: str) -> tuple[float, str]:
        tokens = tokenizer(question, text, truncation=True, max_length=512, return_tensors="pt")
        scores = model(**tokens)
        start, end = scores.start_logits.log_softmax(-1), scores.end_logits.log_softmax(-1)
        in_text = torch.tensor([[part == 1 for part in tokens.sequence_ids()]])
        first, last = map(int, best_spans(start, end, in_text, in_text.long(), 30))
        span = text[tokens.token_to_chars(first).start : tokens.token_to_chars(last).end]
        return float(start[0, first] + end[0, last]), span

    return [max(best(q.text, p.text) for p in q.paragraphs)[1] for q in questions]


def answers_of(system: str, test: list[Question], args: argparse.Namespace) -> list[str]:
    model = args.model
    if system == "checkpoint":
        return checkpoint_answers(
            StoredModel.locate(model).config["model"]["encoder"]["model_name"], test
        )
    if system == "fine_tuned":
        began = time.perf_counter()
        config = common.config_of("training_configs/fine_tune.jsonnet", "{}", args.work)
        config["model"]["archive_file"] = model
        model = common.train(config, args.work / "train.jsonl", args.work / "run")
        print(f"Fine-tuning took {time.perf_counter() - began:.0f} s")
    lines = load(model).predictor.predict_questions([question.unlabelled() for question in test])
    print(f"{system} abstains for {100 * fmean(not line['answer'] for line in lines):.1f}%")
    return [line.get("best_guess", line["answer"]) for line in lines]


def main() -> None:
    common.log_only_errors()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data", help="in SQuAD's layout")
    parser.add_argument("--test-articles", type=int, default=20)
    parser.add_argument("--train-questions", type=int, default=100)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    parser.add_argument("--work", type=Path, default=Path("runs/one-hop"))
    args = parser.parse_args()
    articles = list(map_reduce(read_questions(args.data), lambda q: q.paragraphs[0].text).values())
    others = [question for own in articles[: -args.test_articles] for question in own]
    drawn = Random(13).sample(others, min(args.train_questions, len(others)))
    common.write_records(args.work / "train.jsonl", with_passages(drawn))
    asked = [question for own in articles[-args.test_articles :] for question in own]
    test = list(map(parse_record, with_passages(asked)))
    print(f"{len(test)} test questions, {len(drawn)} to fine-tune on")
    before: list[float] = []
    for system in args.systems:
        pairs = zip(answers_of(system, test, args), test, strict=True)
        scores = [score_question({"answer": answer}, question)["f1"] for answer, question in pairs]
        common.write_records(args.work / f"{system}.jsonl", scores)
        print(f"{system}: F1 {common.with_interval(scores)}")
        if before:
            gains = [new - old for new, old in zip(scores, before, strict=True)]
            print(f"  minus the one before: {common.with_interval(gains)}")
        before = scores


if __name__ == "__main__":
    main()
