"""Percentile bootstrap intervals over questions."""

from collections.abc import Mapping, Sequence

import numpy as np
from more_itertools import chunked

Rows = Sequence[Mapping[str, float]]


def interval(values: Sequence[float], samples: int = 10_000, seed: int = 0) -> tuple[float, float]:
    """The 95% interval of the mean."""
    generator, data = np.random.default_rng(seed), np.asarray(values, dtype=float)
    # In blocks of about a million draws.
    blocks = chunked(range(samples), max(10**6 // max(len(data), 1), 1))
    means = [generator.choice(data, (len(block), len(data))).mean(1) for block in blocks]
    low, high = np.quantile(np.concatenate(means), [0.025, 0.975])
    return float(low), float(high)


def paired_differences(
    a: Rows, b: Rows, samples: int = 10_000, seed: int = 0
) -> dict[str, dict[str, float]]:
    """For each metric, b less a. Both are resampled on the same questions."""
    report = {}
    for name in dict.fromkeys(name for row in a for name in row):
        pairs = np.array([(x[name], y[name]) for x, y in zip(a, b, strict=True) if name in x])
        differences = pairs[:, 1] - pairs[:, 0]
        low, high = interval(differences, samples, seed)
        mean_a, mean_b = pairs.mean(axis=0).tolist()
        report[name] = {
            "a": mean_a,
            "b": mean_b,
            "difference": float(differences.mean()),
            "low": low,
            "high": high,
        }
    return report
