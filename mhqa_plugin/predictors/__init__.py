"""The Predictor of all our models."""

from mhqa_plugin.predictors.question_predictor import PredictionSerializer, QuestionPredictor
