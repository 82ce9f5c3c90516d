"""Registered subclasses of AllenNLP's trainer, its data loader and its other parts."""

from mhqa_plugin.training.confidence import CalibrateConfidence
from mhqa_plugin.training.data_loader import QuestionDataLoader
from mhqa_plugin.training.trainer import QuestionTrainer
