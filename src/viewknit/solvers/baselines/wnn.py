"""Weighted nearest neighbours (Hao and others, Cell 2021)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax

from viewknit.graph.weights import edge_distances, from_lists, symmetric, union_of_lists
from viewknit.neighbors import nearest_neighbors
from viewknit.neighbors.base import smallest
from viewknit.runtime.threads import strips, thread_map
from viewknit.solvers.baselines.common import TIE
from viewknit.views.matrices import squared_norms
from viewknit.views.selection import first_of_each

# The paper's ε, which bounds the ratio of two affinities.
EPSILON = 1e-4


class Kernel(NamedTuple):
    """θ(d) = exp(−max(d − nearest, 0) / (σ − nearest)), with a row for each sample."""

    nearest: np.ndarray
    sigma: np.ndarray

    def __call__(self, squared: np.ndarray) -> np.ndarray:
        beyond = (np.sqrt(squared) - self.nearest).clip(0)
        return np.exp(-beyond / (self.sigma - self.nearest).clip(TIE))


def wnn(views: Sequence[np.ndarray], k: int, n_candidates: int) -> tuple[sp.csr_array, np.ndarray]:
    """The graph of each sample's `k` highest Σᵥ wᵥ(i) θᵥ(i, j), and the weights w as n × m.

    They are sought among its `n_candidates` nearest in each view.
    """
    n = len(views[0])
    k = min(k, n - 1)
    found = [nearest_neighbors(view, max(k, n_candidates)) for view in views]
    lists = [indices[:, :k] for indices, _ in found]
    kernels = [
        Kernel(np.sqrt(near.distances[:, :1]), bandwidths(view, own)[:, None])
        for view, near, own in zip(views, found, lists, strict=True)
    ]
    weights = sample_weights(views, lists, kernels)
    union, slots = union_of_lists([indices for indices, _ in found])
    affinity = np.zeros(union.shape, np.float32)
    for view, kernel, weight in zip(views, kernels, weights.T, strict=True):
        affinity += weight[:, None] * kernel(edge_distances(view, union))
    padding = np.arange(union.shape[1]) > np.max([s.max(axis=1) for s in slots], axis=0)[:, None]
    affinity[padding] = -1
    columns, negated = smallest(-affinity, k)
    chosen = np.take_along_axis(union, columns, axis=1)
    return symmetric(from_lists(chosen, (-negated).clip(TIE))), weights


def sample_weights(
    views: Sequence[np.ndarray], lists: Sequence[np.ndarray], kernels: Sequence[Kernel]
) -> np.ndarray:
    """wᵥ(i) ∝ exp(θᵥ(i, v) / (θᵥ(i, u) + ε)), where u is the best of the other views.

    θᵥ(i, u) is the affinity, in view v, of sample i to the mean of its neighbours in view u.
    """
    if len(views) == 1:
        return np.ones((len(views[0]), 1))
    means = [from_lists(own, np.full(own.shape, 1 / own.shape[1], np.float32)) for own in lists]
    scores = []
    for v, (view, kernel) in enumerate(zip(views, kernels, strict=True)):
        theta = kernel(np.column_stack([squared_norms(mean @ view - view) for mean in means]))
        scores.append(theta[:, v] / (np.delete(theta, v, axis=1).max(axis=1) + EPSILON))
    return softmax(np.column_stack(scores).astype(float), axis=1)


def bandwidths(view: np.ndarray, lists: np.ndarray) -> np.ndarray:
    """σ: the mean distance to the k samples that share the fewest of one's k neighbours, but some.

    Among those that share equally many, the farthest count.
    """
    n, k = lists.shape
    members = from_lists(lists, np.ones(lists.shape, np.int32))
    listed_by = members.T.tocsr()

    def of(rows: slice) -> np.ndarray:
        shared = (members[rows] @ listed_by).tocoo()
        lengths = np.sqrt(squared_norms(view[rows][shared.row] - view[shared.col]))
        kept = first_of_each(np.lexsort([-lengths, shared.data]), shared.row, k)
        return np.bincount(shared.row[kept], lengths[kept]) / np.bincount(shared.row[kept])

    widest = np.diff(listed_by.indptr)[lists].sum(axis=1).max()
    return np.concatenate(thread_map(of, strips(n, min(n, widest)))).astype(view.dtype)
