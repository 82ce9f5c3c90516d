"""Turns attention weights into the messages and the path that a prediction reports."""

from itertools import pairwise

import numpy as np

# A long context can have a hundred thousand messages.
MAX_MESSAGES = 500


def strongest_path(attention: np.ndarray, start: np.ndarray, targets: list[int]) -> list[int]:
    """The chain of messages, one hop after another, with the greatest product of weights.

    `attention[hop, i, j]` weighs the message from j to i, and `start` each possible first node.
    A node may wait, so a chain can skip a hop. The result is the node held before each hop and
    after the last; it is empty if no chain reaches a target.
    """
    strength, sources = start.astype(float), []
    stay = np.arange(len(start))
    for weights in attention:
        arriving = weights * strength[None, :]
        improves = arriving.max(axis=1) > strength
        sources.append(np.where(improves, arriving.argmax(axis=1), stay))
        strength = np.maximum(strength, arriving.max(axis=1))
    if not targets or strength[targets].max() <= 0:
        return []
    held = [targets[int(strength[targets].argmax())]]
    for source in reversed(sources):
        held.append(int(source[held[-1]]))
    return held[::-1]


def listed_messages(
    attention: np.ndarray, start: np.ndarray, path: list[int]
) -> list[tuple[int, int, int]]:
    """(hop from 0, receiver, sender) of the messages on the path, and of MAX_MESSAGES others.

    First come those that bring word from `start` to a node for the first time, then the strongest.
    """
    priority, reached = attention.astype(float), start > 0
    for hop, weights in enumerate(attention):
        arriving = weights * reached[None, :]
        newly = np.flatnonzero(arriving.any(axis=1) & ~reached)
        priority[hop, newly, arriving[newly].argmax(axis=1)] += len(attention) - hop
        reached[newly] = True
    sent = np.argwhere(attention > 0)
    sent = sent[sent[:, 1] != sent[:, 2]]
    order = np.argsort(-priority[tuple(sent.T)], kind="stable")[:MAX_MESSAGES]
    on_path = {(hop, i, j) for hop, (j, i) in enumerate(pairwise(path)) if i != j}
    return sorted(on_path.union(map(tuple, sent[order].tolist())))


def rounded(value: float | np.floating) -> float:
    return float(f"{value:.6g}")
