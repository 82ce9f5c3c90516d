from mhqa_plugin.modules.reasoners.bfr import BfrReasoner, GatReasoner
from mhqa_plugin.modules.reasoners.dfgn import DfgnReasoner
from mhqa_plugin.modules.reasoners.reasoner import NoReasoner, Reasoner, Reasoning
