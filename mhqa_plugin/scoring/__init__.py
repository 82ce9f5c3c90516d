"""The official metrics, as pure functions. No torch."""

from mhqa_plugin.scoring.official import Prediction, mean_scores, score_question

__all__ = ["Prediction", "mean_scores", "score_question"]
