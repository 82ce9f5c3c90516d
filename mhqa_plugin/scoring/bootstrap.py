"""Compares systems, with paired bootstrap intervals."""

from collections.abc import Mapping, Sequence

import numpy as np
from more_itertools import chunked

from mhqa_plugin.errors import InputError

Rows = Sequence[Mapping[str, float]]
# Those that the questions have labels for are shown. The last of them is compared.
_METRICS = ("accuracy", "f1", "sp_f1", "joint_f1")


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
    """For each metric, b minus a. Both are resampled on the same questions."""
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


def comparison_table(
    systems: Mapping[str, Sequence[Rows]], samples: int = 10_000, seed: int = 0
) -> str:
    """In Markdown, as percentages. A system has one or more runs, such as seeds, on the same
    questions. Intervals are over the questions, of the runs' mean."""
    first = next(iter(systems.values()))[0]
    metrics = [name for name in _METRICS if any(name in row for row in first)]
    if not metrics:
        raise InputError("No question has a score to compare.")
    main = "f1" if "f1" in metrics and "joint_f1" not in metrics else metrics[-1]

    def percentages(runs: Sequence[Rows], metric: str) -> np.ndarray:
        """Shape: (num_runs, num_questions)"""
        return 100 * np.array([[row[metric] for row in run if metric in row] for run in runs])

    names = list(systems)
    reference = percentages(systems[names[0]], main).mean(0)
    rows = [["System", *metrics, f"{main} of each run", f"{main} minus {names[0]}'s"]]
    rows.append(["---"] * len(rows[0]))
    for name, runs in systems.items():
        own = percentages(runs, main)
        gains = own.mean(0) - reference
        low, high = interval(gains.tolist(), samples, seed)
        means = [f"{percentages(runs, metric).mean():.1f}" for metric in metrics]
        each = ", ".join(f"{mean:.1f}" for mean in own.mean(1))
        gain = f"{gains.mean():+z.1f} ({low:z.1f} to {high:z.1f})" if name != names[0] else ""
        rows.append([name, *means, each, gain])
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)
