"""Judging a partition by the edges that run within and between its clusters."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp


class Quality(NamedTuple):
    """`information` is I / √H: I is what one end of an edge tells of the other's cluster."""

    information: float
    modularity: float
    normalized_cut: float


def flow_between(edges: sp.coo_array, labels: np.ndarray) -> np.ndarray:
    """The share of all weight between each pair of clusters. `edges` has each edge once."""
    count = labels.max() + 1
    pairs = (labels * count).take(edges.row) + labels.take(edges.col)
    flow = np.bincount(pairs, edges.data, count**2).reshape(count, count) + 1e-12
    return (flow + flow.T) / (2 * flow.sum())


def quality(edges: sp.coo_array, labels: np.ndarray, k: int = 0) -> Quality:
    """In a graph of `k` neighbours, a handful of near-copies fills its own lists and so looks
    perfect. A cluster of s samples is therefore credited with s / (s + k) of its information.
    """
    flow = flow_between(edges, labels)
    mass = flow.sum(axis=1)
    sizes = np.bincount(labels).clip(1)
    information = (flow * np.log(flow / np.outer(mass, mass))).sum(axis=1) @ (sizes / (sizes + k))
    entropy = max(-mass @ np.log(mass), 1e-9)
    inside = flow.diagonal()
    return Quality(
        information / entropy**0.5, inside.sum() - mass @ mass, (1 - inside / mass).sum()
    )
