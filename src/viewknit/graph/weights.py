"""From neighbour lists to weighted graphs."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from viewknit.neighbors import Neighbors, nearest_neighbors
from viewknit.runtime.threads import map_strips
from viewknit.views import Matrix
from viewknit.views.selection import first_of_each


def from_lists(indices: np.ndarray, weights: np.ndarray, n: int | None = None) -> sp.csr_array:
    """The directed graph in which row i has `weights[i]` at `indices[i]`, of `n` columns."""
    keep = weights != 0
    starts = np.concatenate([[0], np.cumsum(keep.sum(axis=1))])
    index_type = np.int32 if starts[-1] < 2**31 else np.int64
    entries = (weights[keep], indices[keep].astype(index_type), starts.astype(index_type))
    return sp.csr_array(entries, shape=(len(indices), n or len(indices)))


def symmetric(graph: sp.csr_array) -> sp.csr_array:
    """(W + Wᵀ) / 2."""
    halved = graph * 0.5
    return sp.csr_array(halved + halved.T)


def fuse(graphs: Sequence[sp.csr_array], weights: Sequence[float] | np.ndarray) -> sp.csr_array:
    """Σ wᵥ Wᵛ."""
    terms = [float(weight) * graph for weight, graph in zip(weights, graphs, strict=True)]
    fused = sp.csr_array(sum(terms[1:], terms[0]))
    fused.eliminate_zeros()
    return fused


def unit_sums(weights: np.ndarray) -> np.ndarray:
    """Rows scaled to sum to 1. A row of zeros stays one."""
    totals = weights.sum(axis=1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)


def adaptive_weights(distances: np.ndarray, tie: float = 0.0) -> np.ndarray:
    """sᵢⱼ ∝ max(e_{i,k+1} − eᵢⱼ, 0), from k + 1 columns of squared distances e.

    Gaps up to `tie` are rounding. A row whose neighbours all tie gets no weight.
    """
    gaps = distances[:, -1:] - distances
    return unit_sums(np.where(gaps > tie, gaps, 0))


def gaussian_weights(distances: np.ndarray) -> np.ndarray:
    """exp(−eᵢⱼ / tᵢ), where tᵢ is the mean of row i's squared distances e."""
    widths = distances.sum(axis=1, keepdims=True) / max(1, distances.shape[1])
    return np.exp(-distances / np.where(widths > 0, widths, 1))


def neighbor_graph(
    points: Matrix,
    k: int,
    present: np.ndarray | None = None,
    sharpness: float = 1.0,
    found: Neighbors | None = None,
) -> sp.csr_array:
    """The symmetric k-nearest-neighbour graph with Gaussian weights, among `present` rows.

    `found` are `k` or more neighbours of each of those among the others, if they are at hand.
    """
    n = points.shape[0]
    rows = np.arange(n) if present is None else np.flatnonzero(present)
    if len(rows) < 2:
        return sp.csr_array((n, n))
    found = found or nearest_neighbors(points if len(rows) == n else points[rows], k)
    indices, distances = found.indices[:, :k], found.distances[:, :k]
    lists, weights = np.zeros((n, indices.shape[1]), np.int32), np.zeros((n, indices.shape[1]))
    lists[rows], weights[rows] = rows[indices], gaussian_weights(distances) ** sharpness
    return symmetric(from_lists(lists, weights))


def strongest_edges(graph: sp.csr_array, k: int) -> sp.csr_array:
    """The symmetric graph of each node's `k` heaviest edges."""
    edges = graph.tocoo()
    kept = first_of_each(np.argsort(-edges.data, kind="stable"), edges.row, k)
    ends = edges.row[kept], edges.col[kept]
    return symmetric(sp.csr_array((edges.data[kept], ends), shape=graph.shape))


def project_to_simplex(values: np.ndarray, allowed: np.ndarray | None = None) -> np.ndarray:
    """The nearest rows that are non-negative, sum to 1, and are 0 where not `allowed`."""
    return map_strips(
        _to_simplex, values, np.ones(values.shape, bool) if allowed is None else allowed
    )


def _to_simplex(values: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    values = np.where(allowed, values, -np.inf)
    ordered = np.sort(values, axis=1)[:, ::-1]
    shifts = ((np.cumsum(ordered, axis=1) - 1) / np.arange(1, values.shape[1] + 1)).max(axis=1)
    return np.maximum(values - np.where(np.isfinite(shifts), shifts, 0)[:, None], 0)


def edge_distances(coordinates: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """‖fᵢ − fⱼ‖² for each j in `indices[i]`."""

    def distances(lists: np.ndarray, own: np.ndarray) -> np.ndarray:
        steps = coordinates.take(lists, axis=0)
        steps -= own[:, None]
        return np.einsum("ijk,ijk->ij", steps, steps)

    return map_strips(
        distances, indices, coordinates, width=indices.shape[1] * coordinates.shape[1]
    )


def union_of_lists(lists: Sequence[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Each row's distinct neighbours over all lists, and each list's columns in that union.

    Rows with fewer than the widest are padded with 0, in columns that no list points to.
    """
    joined = np.hstack(lists)
    rows, order = np.arange(len(joined))[:, None], np.argsort(joined, axis=1)
    ordered = joined[rows, order]
    ranks = np.cumsum(np.diff(ordered, axis=1, prepend=-1) != 0, axis=1, dtype=np.int32) - 1
    union = np.zeros((len(joined), ranks.max() + 1), np.int32)
    union[rows, ranks] = ordered
    slots = np.empty_like(ranks)
    slots[rows, order] = ranks
    return union, np.split(slots, np.cumsum([part.shape[1] for part in lists])[:-1], axis=1)
