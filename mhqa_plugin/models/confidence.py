"""From what speaks for an answer to the probability that it is right."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from mhqa_plugin.dataset_readers.sequence import Reading
from mhqa_plugin.modules.batches import TextBatch
from mhqa_plugin.modules.functional import mask_scores, spread
from mhqa_plugin.modules.heads.chain_score import ChainScores, answer_signs
from mhqa_plugin.modules.projection import LOGIT_SCALE

# Without a `FormHead` and with one. Stored weights depend on their order and meaning.
NUM_FEATURES, NUM_FORM_FEATURES = 6, 18


def _of_search(reading: Reading) -> list[float]:
    """Whether there was a search, and the log-odds of its two best passages, or else zeros."""
    if not (passages := reading.question.retrieved):
        return [0.0] * 3
    best = sorted((min(max(p["chance"], 0.01), 0.99) for p in passages), reverse=True)
    return [1.0, *(math.log(p / (1 - p)) / 2 for p in [*best, 0.01][:2])]


def confidence_features(
    scores: ChainScores, text: TextBatch, readings: list[Reading], guess: Tensor, affirms: Tensor
) -> Tensor:
    """The answerable logit, the log-odds of the guess, and the four `answer_signs`.

    With a `FormHead` there follow: whether it is yes or no, and whether it is over a corpus, each
    alone and times the first two; the search's probabilities; the best evidence's; the size; and
    whether a second hop was needed. Shape: (batch_size, num_features)
    """
    logits = torch.stack([scores.answerable_logits, guess.logit(eps=1e-4)], dim=-1)
    features = [logits, answer_signs(scores.answer, text)]
    if scores.long_logits is not None:
        search = logits.new_tensor([_of_search(reading) for reading in readings])
        places, is_verdict = text["node_to_paragraph"], affirms.float().unsqueeze(1)
        support = scores.answer.support_logits.sigmoid() * spread(
            scores.chain_logits.sigmoid(), places
        )
        best = mask_scores(support, places >= 0).amax(-1).clamp(0, 1).logit(eps=1e-3)
        is_chain = logits.new_tensor([_asked_again(reading) for reading in readings])
        others = (
            best / LOGIT_SCALE,
            scores.long_logits.sigmoid() * ~affirms,
            is_chain,
            best * affirms / LOGIT_SCALE,
        )
        features += [is_verdict, is_verdict * logits / 2, search, search[:, :1] * logits / 2]
        features.append(torch.stack(others, dim=-1))
    return torch.cat(features, dim=-1).detach()


def _asked_again(reading: Reading) -> bool:
    passages = reading.question.retrieved or ()
    return any("hops" in passage["reached"] for passage in passages[:2])


class Probabilities(NamedTuple):
    """Shape of each: (batch_size,)"""

    # That the paragraphs give an answer.
    answerable: Tensor
    # That they do, and that the model's guess is right.
    right: Tensor


class Calibration(nn.Module):
    """Two logistic regressions on x, the `confidence_features`:

        answerable = sigmoid(a . [x; 1] + shift)        right = answerable * sigmoid(b . [x; 1])

    Until the `calibrate_confidence` callback fits a and b, they pass the first two through.
    """

    weights: Tensor

    def __init__(self, num_features: int = NUM_FEATURES) -> None:
        super().__init__()
        self.register_buffer("weights", torch.eye(2, num_features + 1))

    def forward(self, features: Tensor, shift: float = 0.0) -> Probabilities:
        """Takes x, (batch_size, num_features), and returns both probabilities."""
        whole = nn.functional.pad(features, (0, 1), value=1.0).unsqueeze(1)
        first, second = (whole * self.weights).sum(-1).unbind(-1)
        answerable = (first + shift).sigmoid()
        return Probabilities(answerable, answerable * second.sigmoid())
