"""Registered subclasses of AllenNLP's trainer and its parts."""

from mhqa_plugin.training.calibration import CalibrateReranker
from mhqa_plugin.training.checkpointer import SafeCheckpointer
from mhqa_plugin.training.optimization import FusedAdamW, LinearWithWarmupShare
from mhqa_plugin.training.trainer import QuestionTrainer

__all__ = [
    "CalibrateReranker",
    "FusedAdamW",
    "LinearWithWarmupShare",
    "QuestionTrainer",
    "SafeCheckpointer",
]
