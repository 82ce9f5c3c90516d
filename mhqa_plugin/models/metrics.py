"""The mean of per-question figures."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import torch.distributed as dist
from allennlp.training.metrics import Metric

from mhqa_plugin.scoring.abstention import Verdict, abstention_scores


@Metric.register("question_scores")
class QuestionScores(Metric):
    """Registered as `question_scores`. Counts are local until `gather` is called, because a metric
    that reduces on every call hangs when processes have different numbers of batches."""

    def __init__(self) -> None:
        self.reset()

    def __call__(self, scores: Mapping[str, float]) -> None:
        for name, value in scores.items():
            self._totals[name] += value
            self._counts[name] += 1

    def add_verdict(self, verdict: Verdict | None) -> None:
        if verdict is not None:
            self._verdicts.append(verdict)

    def gather(self) -> None:
        """Pool all processes' counts. Each must call this once, at the end of a pass."""
        shares: list[Any] = [None] * dist.get_world_size()
        dist.all_gather_object(shares, (self._totals, self._counts, self._verdicts))
        self.reset()
        for totals, counts, verdicts in shares:
            self._verdicts += verdicts
            self._counts.update(counts)
            for name, total in totals.items():
                self._totals[name] += total

    def get_metric(self, reset: bool = False) -> dict[str, float]:
        means = {name: total / self._counts[name] for name, total in self._totals.items()}
        if reset:
            means |= abstention_scores(self._verdicts)
            means |= {"questions": max(self._counts.values())} if means else {}
            self.reset()
        return means

    def reset(self) -> None:
        self._totals: dict[str, float] = defaultdict(float)
        self._counts: Counter[str] = Counter()
        self._verdicts: list[Verdict] = []
