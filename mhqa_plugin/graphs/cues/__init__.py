"""What the plain text says of an answer and its evidence, as numbers for the model to weigh.

A few thousand questions are too few for an encoder to learn these regularities by itself.
"""

from collections.abc import Sequence

import numpy as np

from mhqa_plugin.graphs import Node
from mhqa_plugin.graphs.cues.comparison import choice_cues, option_cues, yes_no_cues
from mhqa_plugin.graphs.cues.evidence import evidence_cues


def cue_arrays(nodes: Sequence[Node], of_options: bool = False) -> dict[str, np.ndarray]:
    choice, yes_no = option_cues(nodes) if of_options else (choice_cues(nodes), yes_no_cues(nodes))
    return {"evidence_cues": evidence_cues(nodes), "choice_cues": choice, "yes_no_cues": yes_no}
