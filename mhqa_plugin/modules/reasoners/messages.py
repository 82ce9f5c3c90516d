"""Turns attention weights into the messages and the path that a prediction reports."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

# A long context can have a hundred thousand messages.
MAX_MESSAGES = 500
# With this, attention decides only among edges whose influence is near zero.
_INFLUENCE_SCALE = 300


class Sent(NamedTuple):
    """The messages that were sent, in the order of the first three columns. Hops count from 0."""

    hops: np.ndarray
    receivers: np.ndarray
    senders: np.ndarray
    weights: np.ndarray
    num_hops: int

    @classmethod
    def of(cls, attention: "np.ndarray | Sent") -> "Sent":
        """`attention[hop, i, j]` weighs the message from j to i."""
        if isinstance(attention, Sent):
            return attention
        hops, receivers, senders = np.nonzero(attention > 0)
        return cls(hops, receivers, senders, attention[hops, receivers, senders], len(attention))

    def by_influence(self, influence: np.ndarray | None) -> "Sent":
        """Each message weighted by its edge's influence on the answer too, if that is known."""
        if influence is None:
            return self
        own = influence[self.receivers, self.senders].astype(float)
        return self._replace(weights=self.weights * np.exp((_INFLUENCE_SCALE * own).clip(-20, 20)))

    def strongest(self, hop: int, strength: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each receiver's best message in a hop, by its weight times its sender's `strength`."""
        own = np.arange(*np.searchsorted(self.hops, [hop, hop + 1]))
        arriving, best = self.weights[own] * strength[self.senders[own]], np.zeros(len(strength))
        np.maximum.at(best, self.receivers[own], arriving)
        own = own[(arriving == best[self.receivers[own]]) & (arriving > 0)]
        receivers, first = np.unique(self.receivers[own], return_index=True)
        return own[first], best[receivers]

    def weight_of(self, hop: int, receiver: int, sender: int) -> float:
        start, stop = 0, len(self.hops)
        for column, value in zip(self[:3], (hop, receiver, sender), strict=True):
            start, stop = start + np.searchsorted(column[start:stop], [value, value + 1])
        return self.weights[start]


def strongest_path(
    attention: np.ndarray | Sent, start: np.ndarray, targets: list[int]
) -> list[int]:
    """The chain of messages, one hop after another, with the greatest product of weights.

    `attention[hop, i, j]` weighs the message from j to i, and `start` each possible first node.
    A node may wait, so a chain can skip a hop. The result is the node held before each hop and
    after the last; it is empty if no chain reaches a target.
    """
    sent, strength, sources = Sent.of(attention), start.astype(float), []
    for hop in range(sent.num_hops):
        best, arriving = sent.strongest(hop, strength)
        improves = arriving > strength[sent.receivers[best]]
        receivers, source = sent.receivers[best[improves]], np.arange(len(start))
        source[receivers], strength[receivers] = sent.senders[best[improves]], arriving[improves]
        sources.append(source)
    if not targets or strength[targets].max() <= 0:
        return []
    held = [targets[int(strength[targets].argmax())]]
    for source in reversed(sources):
        held.append(int(source[held[-1]]))
    return held[::-1]


def listed_messages(
    attention: np.ndarray | Sent, start: np.ndarray, path: list[int]
) -> list[tuple[int, int, int]]:
    """(hop from 0, receiver, sender) of the messages on the path, and of MAX_MESSAGES others.

    First come those that bring word from `start` to a node for the first time, then the strongest.
    """
    sent, reached = Sent.of(attention), start > 0
    priority = sent.weights.astype(float)
    for hop in range(sent.num_hops):
        best, _ = sent.strongest(hop, reached)
        priority[best[~reached[sent.receivers[best]]]] += sent.num_hops - hop
        reached[sent.receivers[best]] = True
    others = np.flatnonzero(sent.receivers != sent.senders)
    listed = others[np.argsort(-priority[others], kind="stable")[:MAX_MESSAGES]]
    on_path = {(hop, i, j) for hop, (j, i) in enumerate(pairwise(path)) if i != j}
    return sorted(on_path.union(zip(*(part[listed].tolist() for part in sent[:3]), strict=True)))


def rounded(value: float | np.floating) -> float:
    return float(f"{value:.6g}")
