"""The only code that adapts AllenNLP 2.10.1 to current libraries.

The first line of the shipped `allennlp/__init__.py` imports this package. It edits nothing outside
AllenNLP: each patch runs when the module that it mends is imported.
"""

from mhqa_plugin.compat import framework, hooks, lean_start, models, pretrained, training  # noqa: F401
from mhqa_plugin.compat.installation import refuse_separate_allennlp

refuse_separate_allennlp()
hooks.install()
