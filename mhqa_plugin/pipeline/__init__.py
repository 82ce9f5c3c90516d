"""Learned selection, batched in the main process, and the DataLoader."""

from mhqa_plugin.pipeline.data_loader import QuestionDataLoader
from mhqa_plugin.pipeline.learned_selection import CascadeSelector, ClassifierSelector

__all__ = ["CascadeSelector", "ClassifierSelector", "QuestionDataLoader"]
