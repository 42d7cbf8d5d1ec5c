"""k-means that returns every start's result, and the same ones on any number of threads."""

import numpy as np
import scipy.sparse as sp

from viewknit.graph.components import by_size
from viewknit.neighbors.exact import Lifted


def _seeds(points: np.ndarray, count: int, starts: int, rng: np.random.Generator) -> np.ndarray:
    """Greedy k-means++ for all starts at once: the rows chosen, as starts × count."""
    n, each, trials = len(points), np.arange(starts), 2 + int(np.log(count))
    lifted = Lifted(points)
    queries, by_column = lifted.queries(points), lifted.points.T.copy()
    chosen, costs = np.empty((starts, count), int), np.full((starts, n), np.inf, points.dtype)
    offers, draws = rng.integers(n, size=(starts, 1)), rng.random((count, starts, trials))
    for position, shares in enumerate(draws.astype(points.dtype)):
        after = (queries.take(offers.ravel(), axis=0) @ by_column).reshape(starts, -1, n)
        np.minimum(after, costs[:, None], out=after)
        best = np.einsum("stn->st", after).argmin(axis=1)
        chosen[:, position], costs = offers[each, best], np.maximum(after[each, best], 0)
        pairs = zip(costs.cumsum(axis=1), shares, strict=True)
        offers = np.array([totals.searchsorted(totals[-1] * share) for totals, share in pairs])
    return chosen


def _lloyd(points: np.ndarray, centres: np.ndarray, max_steps: int) -> tuple[float, np.ndarray]:
    """The cost, less a constant, and the labels. Both arrays end in a column of ones."""
    n, count = len(points), len(centres)
    labels, entries = np.full(n, -1), (np.ones(n, points.dtype), np.zeros(n, int), np.arange(n + 1))
    members = sp.csc_array(entries, shape=(count, n))
    for _ in range(max_steps):
        centres[:, -1] = -0.5 * np.einsum("ij,ij->i", centres[:, :-1], centres[:, :-1])
        scores = points @ centres.T
        before, labels = labels, scores.argmax(axis=1)
        if np.count_nonzero(labels != before) <= n // 1000:
            break
        members.indices[:] = labels
        sums = members @ points
        np.divide(sums, sums[:, -1:], out=centres, where=sums[:, -1:] > 0)
    # With fewer distinct points than clusters, copies have to part.
    for empty in np.flatnonzero(np.bincount(labels, minlength=count) == 0):
        labels[np.flatnonzero(labels == np.bincount(labels).argmax())[-1]] = empty
    return -float(scores[np.arange(n), labels].sum(dtype=float)), labels


def kmeans_starts(
    points: np.ndarray, n_clusters: int, seed: int, starts: int, max_steps: int = 100
) -> list[np.ndarray]:
    """The labels from each start, lowest cost first. Each uses all `n_clusters` labels."""
    points = (points - points.mean(axis=0)).astype(np.float32)
    seeds = _seeds(points, n_clusters, starts, np.random.default_rng(seed))
    padded = np.column_stack([points, np.ones(len(points), np.float32)])
    results = [_lloyd(padded, padded[rows], max_steps) for rows in seeds]
    return [labels for _, labels in sorted(results, key=lambda result: result[0])]


def kmeans(points: np.ndarray, n_clusters: int, seed: int, starts: int = 10) -> np.ndarray:
    """Exactly `n_clusters` labels, largest cluster first."""
    return by_size(kmeans_starts(points, n_clusters, seed, starts)[0])
