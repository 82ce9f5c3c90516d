"""Print the official metrics of a prediction file, as JSON."""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from itertools import starmap

from mhqa_plugin.errors import InputError
from mhqa_plugin.prediction import ScoredParts
from mhqa_plugin.records import Question, read_entries
from mhqa_plugin.records.reading import require_labels, without_errors
from mhqa_plugin.records.retrieved import over_passages
from mhqa_plugin.scoring import mean_scores, score_question
from mhqa_plugin.scoring.abstention import abstention_scores, verdict_of
from mhqa_plugin.scoring.predictions import paired, read_predictions
from mhqa_plugin.scoring.selection import score_retrieval
from mhqa_plugin.storage.atomic import write_json

logger = logging.getLogger(__name__)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("predictions", help="from `allennlp predict`, or a leaderboard file")
    parser.add_argument("gold", nargs="+", help="the questions with their labels")


def read_gold(source: str | Sequence[str]) -> list[Question]:
    return list(without_errors(read_entries(source, check=require_labels, needs_context=False)))


def _pairs(path: str, questions: Sequence[Question]) -> list[tuple[ScoredParts, Question]]:
    """Each prediction with its question, over the passages that were retrieved for it, if any."""
    predictions = paired(questions, read_predictions(path))
    if not any(predictions):
        raise InputError(f"{path}: none of its ids is in the gold file.")
    if missing := sum("answer" not in prediction for prediction in predictions):
        logger.warning("%s: %d of %d questions have no answer.", path, missing, len(questions))
    over_corpus = any("retrieved" in line for line in predictions)
    return [
        (line, over_passages(question, line.get("retrieved", [])) if over_corpus else question)
        for line, question in zip(predictions, questions, strict=True)
    ]


def _scores(line: ScoredParts, question: Question) -> dict[str, float]:
    return score_question(line, question) | score_retrieval(question)


def score_file(path: str, questions: Sequence[Question]) -> list[dict[str, float]]:
    return list(starmap(_scores, _pairs(path, questions)))


def run(args: Namespace) -> None:
    pairs = _pairs(args.predictions, read_gold(args.gold))
    write_json(mean_scores(starmap(_scores, pairs)) | abstention_scores(starmap(verdict_of, pairs)))
