"""Telling a matrix of distances from one of similarities, and turning it into a network."""

import numpy as np
import scipy.sparse as sp

from viewknit.runtime.threads import blocks
from viewknit.views.kinds.declared import words_of
from viewknit.views.selection import first_of_each

NEIGHBORS = 15
JUDGED_NODES, FEWEST_NODES = 300, 8
# A correlation with the nodes' unlikeness above this marks distances; similarities give a negative.
RISING = 0.2


def holds_distances(edges: sp.csr_array, name: str) -> bool:
    """Whether larger weights mark pairs that are less alike. `edges` is directed, without loops."""
    n = edges.shape[0]
    if not edges.nnz or not np.ptp(edges.data):
        return False
    if {"distance", "distances", "dist", "dissimilarity"} & set(words_of(name)):
        return True
    if n < FEWEST_NODES:
        return False
    both = edges.maximum(edges.T).tocsr()
    nodes = np.arange(0, n, max(1, n // JUDGED_NODES))
    if both.nnz > 0.9 * n * (n - 1):
        return _rises_with_unlikeness(both[nodes][:, nodes].toarray())
    return _lists_the_nearest(edges) or _falls_with_overlap(both, nodes)


def _rises_with_unlikeness(weights: np.ndarray) -> bool:
    """In a full matrix, two nodes that are alike have like rows, whatever the weights mean."""
    apart = ~np.eye(len(weights), dtype=bool)
    # Without each node's own level, hubs would seem far from everything.
    levels = weights.sum(axis=1) / (len(weights) - 1)
    excess = (weights - levels - levels[:, None] + levels.mean()) * apart
    return _correlation(excess[apart], -(excess @ excess.T)[apart]) > RISING


def _lists_the_nearest(edges: sp.csr_array) -> bool:
    """If j is among i's nearest and i not among j's, then i is beyond all of j's."""
    pairs = edges.tocoo()
    one_way = edges[pairs.col, pairs.row] == 0
    furthest = edges.max(axis=1).toarray()[pairs.col[one_way]]
    beyond = (pairs.data[one_way] >= furthest) & (furthest > 0)
    strictly = pairs.data[one_way] > furthest
    return bool(one_way.sum() >= FEWEST_NODES and beyond.mean() > 0.95 and strictly.mean() > 0.5)


def _falls_with_overlap(graph: sp.csr_array, nodes: np.ndarray) -> bool:
    """Near nodes share more of their neighbours than far ones do."""
    pairs = graph[nodes].tocoo()
    step = max(1, pairs.nnz // (10 * JUDGED_NODES))
    rows, columns, weights = pairs.row[::step], pairs.col[::step], pairs.data[::step]
    first, second = graph[nodes[rows]] > 0, graph[columns] > 0
    overlaps = (first * second).sum(axis=1) / (first + second).sum(axis=1)
    relative = weights * np.bincount(rows)[rows] / np.bincount(rows, weights)[rows]
    return _correlation(relative, -overlaps) > RISING + 4 / np.sqrt(max(1, len(rows)))


def _correlation(x: np.ndarray, y: np.ndarray) -> float:
    return float(np.corrcoef(x, y)[0, 1]) if len(x) and x.std() and y.std() else 0.0


def nearest_by_distance(edges: sp.csr_array) -> sp.csr_array:
    """Each node's nearest, weighted exp(−d² / the mean of their d²). 0 stands for no edge."""
    both, parts = edges.maximum(edges.T).tocsr(), []
    for rows in blocks(both.shape[0], 1000):
        pairs = both[rows].tocoo()
        order = first_of_each(np.argsort(pairs.data, kind="stable"), pairs.row, NEIGHBORS)
        row, squares = pairs.row[order], pairs.data[order] ** 2
        weights = np.exp(-squares * np.bincount(row)[row] / np.bincount(row, squares)[row])
        parts.append(sp.csr_array((weights, (row, pairs.col[order])), pairs.shape))
    return sp.vstack(parts, format="csr")
