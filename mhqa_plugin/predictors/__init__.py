"""The Predictor of all our models."""

from mhqa_plugin.predictors.question_predictor import QuestionPredictor
from mhqa_plugin.predictors.serializer import PredictionSerializer

__all__ = ["PredictionSerializer", "QuestionPredictor"]
