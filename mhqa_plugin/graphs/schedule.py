"""The breadth-first schedule of BFR-Graph (Huang and Yang, Algorithm 1), in closed form."""

import numpy as np

UNREACHED = -1
# Real questions take up to about ten. Each layer keeps a matrix of attention.
MAX_LAYERS = 32


def depths(edges: np.ndarray) -> np.ndarray:
    """Each node's hop count from the question, which is node 0."""
    depth = np.full(len(edges), UNREACHED)
    frontier, hop = np.arange(len(edges)) == 0, 0
    while frontier.any():
        depth[frontier] = hop
        frontier, hop = edges[frontier].any(axis=0) & (depth == UNREACHED), hop + 1
    return depth


def breadth_first_schedule(edges: np.ndarray) -> np.ndarray:
    """`schedule[i, j]` is the layer, from 1, in which j sends to i; 0 if it never does.

    j sends once, in layer depth(j) + 1, to each neighbour that is at least as deep as itself.
    """
    return schedule_of(edges, depths(edges))


def schedule_of(edges: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """The same rule for any `depth` of each node."""
    sends = edges & (depth[None, :] != UNREACHED) & (depth[:, None] >= depth[None, :])
    sends &= depth[None, :] < MAX_LAYERS
    return np.where(sends, depth[None, :] + 1, 0).astype(np.int16)
