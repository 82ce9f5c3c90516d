from mhqa_plugin.modules.heads.cascade import CascadeHead
from mhqa_plugin.modules.heads.head import AnswerHead, AnswerScores
from mhqa_plugin.modules.heads.multi_score import MultiScoreHead
