"""Trains and scores the baseline: rank paragraphs one by one, and read the best three, no graph.

It also scores the same reader behind our pair scorer, which shows what selection alone is worth.
"""

import argparse
import math
from itertools import islice
from pathlib import Path
from random import Random

import torch
from more_itertools import chunked
from tqdm import tqdm
from transformers import get_linear_schedule_with_warmup

from benchmarks import common
from benchmarks.plain_models import RANKER, READER, Ranker, Reader
from mhqa_plugin.records import Question, read_questions
from mhqa_plugin.scoring import score_question
from mhqa_plugin.selection import PairSelector

BATCH_SIZE = 8


def train_one_epoch(model: Ranker | Reader, questions: list[Question], shuffler: Random) -> None:
    groups = [
        {"params": child.parameters(), "lr": 5e-5 if child is model.pretrained else 1e-3}
        for child in model.children()
    ]
    optimizer = torch.optim.AdamW(groups, fused=True)
    batches = list(chunked(shuffler.sample(questions, len(questions)), BATCH_SIZE))
    warmup = math.ceil(len(batches) / 10)
    schedule = get_linear_schedule_with_warmup(optimizer, warmup, len(batches) + 1)
    model.train()
    for batch in tqdm(batches, desc=type(model).__name__):
        for question in batch:
            model.loss(question, shuffler).div(len(batch)).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    model.eval()


def main() -> None:
    common.log_only_errors()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("dev")
    parser.add_argument("--records", type=int, help="use only the first dev records")
    parser.add_argument("--ranker-records", type=int, help="tune the ranker on only so many")
    parser.add_argument("--ranker", default=RANKER)
    parser.add_argument("--reader", default=READER)
    parser.add_argument("--work", type=Path, default=Path("runs/plain"), help="for the predictions")
    args = parser.parse_args()
    torch.manual_seed(13)
    train = [q for q in read_questions(args.train) if q.labels and q.labels.gold]
    dev = list(islice(read_questions(args.dev), args.records))
    ranker, reader, pairs = Ranker(args.ranker), Reader(args.reader), PairSelector()
    train_one_epoch(ranker, train[: args.ranker_records], Random(13))
    train_one_epoch(reader, train, Random(13))

    for name, select in {"ranker": ranker.best, "pairs": lambda q: pairs.select(q).read}.items():
        with torch.inference_mode():
            bare = (question.unlabelled() for question in tqdm(dev, desc=name))
            predictions = [reader.predict(question, select(question)) for question in bare]
        print(common.write_records(args.work / f"{name}.jsonl", predictions))
        scores = list(map(score_question, predictions, dev))
        for metric in ("em", "f1", "sp_em", "sp_f1", "joint_em", "joint_f1"):
            print(f"  {metric}: {common.with_interval([row[metric] for row in scores])}")


if __name__ == "__main__":
    main()
