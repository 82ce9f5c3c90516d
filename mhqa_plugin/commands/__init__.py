"""`allennlp mhqa`, and our versions of `train`, `evaluate` and `predict`."""

from mhqa_plugin import lean

if not lean.is_on:
    from mhqa_plugin.commands import evaluate, mhqa, predict, subcommands, train

__all__ = ["evaluate", "mhqa", "predict", "subcommands", "train"]
