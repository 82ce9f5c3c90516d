"""A small network that reads a question with each passage, and so sees through paraphrase."""

import json
import math

import torch

from mhqa_plugin.corpus.index.index import Entry
from mhqa_plugin.corpus.text import plain_spaces
from mhqa_plugin.errors import InputError
from mhqa_plugin.storage.trust import checked_config

_MAX_TOKENS = 256
# A logit this far below the best gives 1/e of its score.
_SCALE = 6.0


class Reranker:
    """Any cross-encoder with one output, such as `cross-encoder/ms-marco-MiniLM-L6-v2`."""

    def __init__(self, model_name: str) -> None:
        from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

        try:
            config = AutoConfig.from_pretrained(model_name, trust_remote_code=False)
            checked_config(json.dumps(config.get_config_dict(model_name)[0]).encode(), model_name)
            self._tokenizer = AutoTokenizer.from_pretrained(model_name, trust_remote_code=False)
            self._model = AutoModelForSequenceClassification.from_pretrained(
                model_name, config=config, trust_remote_code=False
            ).eval()
        except (OSError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"The re-ranker {model_name} cannot be loaded: {cause}") from error

    @torch.inference_mode()
    def _logit(self, question: str, entry: Entry) -> float:
        """One at a time, which on a CPU costs less than padding."""
        passage = entry.passage
        text = plain_spaces(". ".join([passage.title or "", *passage.headings, passage.text]))
        tokens = self._tokenizer(
            plain_spaces(question),
            text,
            truncation=True,
            max_length=_MAX_TOKENS,
            return_tensors="pt",
        )
        return self._model(**tokens).logits[0, -1].item()

    def __call__(self, question: str, entries: list[Entry]) -> list[tuple[Entry, float]]:
        """Best first, with scores up to 1."""
        logits = [self._logit(question, entry) for entry in entries]
        scores = (math.exp((logit - max(logits)) / _SCALE) for logit in logits)
        return sorted(zip(entries, scores, strict=True), key=lambda pair: -pair[1])
