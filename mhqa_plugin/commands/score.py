"""Print the official metrics of a prediction file, as JSON."""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from mhqa_plugin.commands.common import write_json
from mhqa_plugin.corpus import Question, read_questions
from mhqa_plugin.corpus.reading import require_labels
from mhqa_plugin.errors import InputError
from mhqa_plugin.prediction import ScoredParts
from mhqa_plugin.scoring import mean_scores, score_question
from mhqa_plugin.scoring.abstention import abstention_scores, verdict_of
from mhqa_plugin.scoring.predictions import paired, read_predictions

logger = logging.getLogger(__name__)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("predictions", help="from `allennlp predict`, or a leaderboard file")
    parser.add_argument("gold", nargs="+", help="the questions with their labels")


def read_gold(source: str | Sequence[str]) -> list[Question]:
    return list(read_questions(source, check=require_labels))


def _predictions_for(path: str, questions: Sequence[Question]) -> list[ScoredParts]:
    predictions = paired(questions, read_predictions(path))
    if not any(predictions):
        raise InputError(f"{path}: none of its ids is in the gold file.")
    if missing := sum("answer" not in prediction for prediction in predictions):
        logger.warning("%s: %d of %d questions have no answer.", path, missing, len(questions))
    return predictions


def score_file(path: str, questions: Sequence[Question]) -> list[dict[str, float]]:
    return list(map(score_question, _predictions_for(path, questions), questions))


def run(args: Namespace) -> None:
    questions = read_gold(args.gold)
    predictions = _predictions_for(args.predictions, questions)
    means = mean_scores(map(score_question, predictions, questions))
    write_json(means | abstention_scores(map(verdict_of, predictions, questions)))
