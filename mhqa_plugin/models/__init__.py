"""Models: span answering, candidate choice and paragraph scoring."""

from mhqa_plugin.models.base import QuestionModel
from mhqa_plugin.models.candidate_choice import CandidateChoiceModel
from mhqa_plugin.models.paragraph_scoring import ChainReranker, ParagraphClassifier
from mhqa_plugin.models.span_answering import SpanAnsweringModel

__all__ = [
    "CandidateChoiceModel",
    "ChainReranker",
    "ParagraphClassifier",
    "QuestionModel",
    "SpanAnsweringModel",
]
