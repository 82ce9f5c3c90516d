"""Search by words and along links, and the cross-encoder that may re-rank its first search."""

import json
import math
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mhqa_plugin.corpus.index.index import Entry
from mhqa_plugin.corpus.text import plain_spaces
from mhqa_plugin.errors import InputError, first_line
from mhqa_plugin.retrieval.features import NUM_FEATURES, features_of
from mhqa_plugin.retrieval.pool import Pool, gather
from mhqa_plugin.retrieval.retriever import Hit, Retriever
from mhqa_plugin.retrieval.scorer import PoolScorer
from mhqa_plugin.storage.bundle import fitted_weights
from mhqa_plugin.storage.trust import checked_config

_MAX_TOKENS = 256
# A logit this far below the best gives 1/e of its score.
_SCALE = 6.0
_SHIPPED = Path(__file__).parent / "weights"
# A passage that is likely to be evidence has its own links followed too, so many times at most.
_FURTHER_HOPS, _LIKELY = 2, 0.25
# The scorer knows only Wikipedia, so a search's best match keeps this probability whatever it says.
_FLOOR, _RERANKED_FLOOR = 0.2, 0.6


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
            cause = first_line(error)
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


@Retriever.register("breadth_first")
class BreadthFirstRetriever(Retriever):
    """Searches, follows the best passages' links, and scores all that it found together.

    Registered as `breadth_first`. `weights` is `wikipedia` or a file from `allennlp mhqa
    fit-retriever`. `reranker` names a cross-encoder for the first search.
    """

    def __init__(
        self,
        corpus: str | list[str],
        num_passages: int = 10,
        weights: str = "wikipedia",
        reranker: str | None = None,
        serialization_dir: str | None = None,
        exclude: str | list[str] | None = None,
        ignore: bool = True,
    ) -> None:
        super().__init__(corpus, num_passages, exclude, ignore)
        with torch.random.fork_rng(devices=[]):
            self._scorer = PoolScorer(*NUM_FEATURES)
        with (
            fitted_weights("retriever", weights, _SHIPPED, serialization_dir)
            if isinstance(weights, str)
            else nullcontext(weights)  # From `loaded_options`.
        ) as self._weights:
            self._scorer.load_state_dict({k: torch.tensor(v) for k, v in self._weights.items()})
        self._reranker_name, self._reranker = reranker, Reranker(reranker) if reranker else None

    def loaded_options(self) -> dict[str, Any]:
        return {"weights": self._weights}

    @property
    def cache_key(self) -> Any:
        return [self.index.version, self.num_passages, self._weights, self._reranker_name]

    def _probabilities(self, pool: Pool) -> np.ndarray:
        matches = np.array([pool.scores.get(key, 0) for key in pool.candidates])
        floor = (_RERANKED_FLOOR if self._reranker else _FLOOR) * matches**8
        return np.maximum(self._scorer.probabilities(features_of(pool)), floor).round(8)

    def search(self, question: str) -> list[Hit]:
        pool = gather(self.index, question, self._reranker)
        if not pool.candidates:
            return []
        probs = self._probabilities(pool)
        for _ in range(_FURTHER_HOPS):
            scored = zip(pool.candidates.values(), probs, strict=True)
            waiting = [(c, p) for c, p in scored if p > _LIKELY and c.entry.id not in pool.followed]
            for leader, _ in sorted(waiting, key=lambda pair: -pair[1])[:2]:
                pool.follow(leader, 3)
            if len(pool.candidates) == len(probs):
                break
            probs = self._probabilities(pool)
        hits = (
            Hit(candidate.entry.id, float(chance), candidate.route)
            for candidate, chance in zip(pool.candidates.values(), probs, strict=True)
        )
        return sorted(hits, key=lambda hit: -hit.chance)[: self.num_passages]
