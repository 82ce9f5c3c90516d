"""Adds what the reader's cues say to a head's scores."""

from allennlp.common.checks import ConfigurationError
from torch import nn

from mhqa_plugin.graphs.cues import comparison
from mhqa_plugin.graphs.cues.evidence import EVIDENCE_CUES
from mhqa_plugin.modules.batches import TextBatch
from mhqa_plugin.modules.functional import spread
from mhqa_plugin.modules.heads import AnswerScores
from mhqa_plugin.modules.layers import Mlp


class CueScorer(nn.Module):
    """In neither paper. Every term starts at zero, and is learned with the rest of the model.

    (support_i, sentence_i) += MLP(evidence cues of sentence i)
    paragraph_i += w . (choice cues of sentence i)
    type += W (yes-no cues)
    """

    def __init__(self, hidden_dim: int = 32, of_options: bool = False) -> None:
        super().__init__()
        self.evidence = Mlp(len(EVIDENCE_CUES), hidden_dim, 2, bias=False, silent=True)
        choice = comparison.OPTION_CHOICE_CUES if of_options else comparison.CHOICE_CUES
        yes_no = comparison.OPTION_YES_NO_CUES if of_options else comparison.YES_NO_CUES
        self.choice = nn.Linear(len(choice), 1, bias=False)
        self.yes_no = nn.Linear(len(yes_no), 3, bias=False)
        nn.init.zeros_(self.choice.weight)
        nn.init.zeros_(self.yes_no.weight)

    def forward(self, scores: AnswerScores, text: TextBatch) -> AnswerScores:
        """Takes a head's scores and a batch with cues. Returns them with the cues' terms added."""
        if "evidence_cues" in text and text["choice_cues"].size(-1) != self.choice.in_features:
            raise ConfigurationError("Give the reader and the model the same option_cues.")
        if "evidence_cues" not in text:
            raise ConfigurationError(
                "The model weighs cues, and the reader makes none. Set dataset_reader.cues to "
                "true, or set `cues` once in the config's settings."
            )
        # Shape: (batch_size, num_nodes)
        support, sentence = self.evidence(text["evidence_cues"]).float().unbind(-1)
        paragraph = self.choice(text["choice_cues"]).float().squeeze(-1)
        bonus = spread(sentence + paragraph, text["token_to_node"])
        return AnswerScores(
            span_start_logits=scores.span_start_logits + bonus,
            span_end_logits=scores.span_end_logits + bonus,
            type_logits=scores.type_logits + self.yes_no(text["yes_no_cues"]),
            support_logits=scores.support_logits + support,
            sentence_scores=scores.sentence_scores + sentence,
            paragraph_scores=scores.paragraph_scores + paragraph,
        )
