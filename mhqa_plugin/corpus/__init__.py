"""Questions and paragraphs, and how files become them. No torch."""

from mhqa_plugin.corpus.question import Labels, Paragraph, Question
from mhqa_plugin.corpus.reading import read_entries, read_questions
from mhqa_plugin.corpus.records import parse_record

__all__ = ["Labels", "Paragraph", "Question", "parse_record", "read_entries", "read_questions"]
