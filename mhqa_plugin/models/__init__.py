"""Models: span answering and candidate choice."""

from mhqa_plugin.models.base import QuestionModel
from mhqa_plugin.models.choosing import CandidateChoiceModel, MentionChoiceModel
from mhqa_plugin.models.multi_hop import MultiHopModel
from mhqa_plugin.models.span_answering import SpanAnsweringModel
