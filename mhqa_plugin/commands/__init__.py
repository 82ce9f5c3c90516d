"""`allennlp mhqa`, and our versions of `train`, `evaluate` and `predict`."""

from mhqa_plugin.commands import evaluate, mhqa, predict, train

__all__ = ["evaluate", "mhqa", "predict", "train"]
