"""AllenNLP Metrics over `scoring`."""

from mhqa_plugin.metrics.question_scores import QuestionScores

__all__ = ["QuestionScores"]
