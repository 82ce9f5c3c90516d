"""Joint F1 of the choices in selection, support decoding and training, each against the default.

Give it dev records that no reported result uses, since it serves to choose settings.
"""

import argparse
from itertools import islice
from pathlib import Path

import torch
from allennlp.data import Batch

from benchmarks import common
from mhqa_plugin.api import load
from mhqa_plugin.models.span_decoding import SUPPORT_RULES, SpanDecoder
from mhqa_plugin.modules import AnswerScores
from mhqa_plugin.records import Question, read_questions
from mhqa_plugin.scoring import score_question
from mhqa_plugin.selection import PairSelector, ParagraphSelector
from mhqa_plugin.selection.learned import CascadeSelector

TRAINING_CHOICES = {
    "gold": "{}",
    "gold_and_distractor": "{ dataset_reader+: { training_context: 'gold_and_distractor' } }",
    "selected": "{ dataset_reader+: { training_context: 'selected' } }",
    "gold, label smoothing 0.1": "{ model+: { label_smoothing: 0.1 } }",
}
Results = dict[str, list[float]]


@torch.inference_mode()
def reading_choices(
    run: Path, questions: list[Question], selectors: dict[str, ParagraphSelector]
) -> Results:
    """The model runs once for each distinct selection, and every support rule decodes that."""
    predictor = load(run).predictor
    reader, results = predictor.reader, {}
    for question in questions:
        seen, bare = {}, question.unlabelled()
        for name, selector in selectors.items():
            selection = selector.select(bare)
            if selection.read not in seen:
                batch = Batch([reader.instance(reader.prepare(bare, selection))]).as_tensor_dict()
                seen[selection.read] = batch, predictor._model(**batch)
            batch, output = seen[selection.read]
            scores = AnswerScores(*(output[field] for field in AnswerScores._fields))
            for rule in SUPPORT_RULES:
                (found,) = SpanDecoder(support=rule).decode(
                    scores, batch["text"], batch["metadata"]
                )
                joint = score_question(found, question)["joint_f1"]
                results.setdefault(f"{name}, {rule}", []).append(joint)
    return results


def report(results: Results) -> None:
    default = next(iter(results.values()))
    for name, values in results.items():
        gain = [ours - theirs for ours, theirs in zip(values, default, strict=True)]
        print(f"{name}: {common.with_interval(values)}, difference {common.with_interval(gain)}")


def main() -> None:
    common.log_only_errors()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dev")
    parser.add_argument("--records", type=int, help="use only the first dev records")
    parser.add_argument("--archive", type=Path, help="compare ways to select and decode with it")
    parser.add_argument("--reranker", help="add the cascade to those")
    parser.add_argument("--train", type=Path, help="compare ways to train on this file")
    parser.add_argument("--train-records", type=int, default=400)
    parser.add_argument("--work", type=Path, default=Path("runs/choices"))
    args = parser.parse_args()
    questions = list(islice(read_questions(args.dev), args.records))
    pair: dict[str, ParagraphSelector] = {"best pair": PairSelector()}
    if args.archive:
        selectors = pair | {"three paragraphs": PairSelector(3)}
        selectors |= {"cascade": CascadeSelector(args.reranker)} if args.reranker else {}
        report(reading_choices(args.archive, questions, selectors))
    if args.train:
        results = {}
        for name, addition in TRAINING_CHOICES.items():
            config = common.config_of(
                "training_configs/hotpot_bfr_cpu.jsonnet", addition, args.work
            )
            config["dataset_reader"]["max_instances"] = args.train_records
            run = common.train(config, args.train, args.work / "run")
            results[name] = reading_choices(run, questions, pair)["best pair, chain"]
        report(results)


if __name__ == "__main__":
    main()
