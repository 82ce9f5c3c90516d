"""The official metrics, as pure functions. No torch."""

from mhqa_plugin.scoring.official import mean_scores, score_question
