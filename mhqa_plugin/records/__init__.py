"""Questions and paragraphs, and how files become them. No torch."""

from mhqa_plugin.records.datasets import parse_record
from mhqa_plugin.records.question import Labels, Paragraph, Question
from mhqa_plugin.records.reading import read_entries, read_questions

__all__ = ["Paragraph", "Question"]
