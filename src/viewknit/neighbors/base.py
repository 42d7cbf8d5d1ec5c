"""What every index returns, and the selection that the exact ones share."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from viewknit.runtime.threads import blocks, thread_map
from viewknit.views import Matrix


class Neighbors(NamedTuple):
    """For each query, rows of the index and squared Euclidean distances, nearest first."""

    indices: np.ndarray
    distances: np.ndarray


class Index(Protocol):
    def query(self, queries: Matrix, k: int) -> Neighbors:
        """The `k` nearest points to each query. `k` is at most the number of points."""


def in_blocks(search: Callable[[slice], Neighbors], n: int, size: int) -> Neighbors:
    parts = thread_map(search, blocks(n, size))
    return Neighbors(*(np.concatenate(field) for field in zip(*parts, strict=True)))


def smallest(scores: np.ndarray, k: int) -> Neighbors:
    """The columns and values of each row's `k` lowest scores, in order. Those must be finite."""
    n_rows, n = scores.shape
    rows = np.arange(n_rows)[:, None]
    if k == 1:
        columns = scores.argmin(axis=1)[:, None]
        return Neighbors(columns.astype(np.int32), scores[rows, columns])
    depth = int(np.sqrt(n / k) / 1.5)
    if depth < 3:
        columns = _lowest_columns(scores, k)
    else:
        # The k lowest lie in the k groups with the lowest minima, and minima are far cheaper
        # than selection. The columns left over by the grouping are always candidates.
        width = n // depth
        minima = scores[:, : width * depth].reshape(n_rows, depth, width).min(axis=1)
        members = np.tile(_lowest_columns(minima, k), depth) + np.repeat(
            width * np.arange(depth), k
        )
        rest = np.broadcast_to(np.arange(width * depth, n), (n_rows, n - width * depth))
        candidates = np.hstack([members, rest])
        columns = candidates[rows, _lowest_columns(scores.take(candidates + n * rows), k)]
    return Neighbors(columns.astype(np.int32), scores.take(columns + n * rows))


def _lowest_columns(scores: np.ndarray, k: int) -> np.ndarray:
    """Each column's number rides in the last bits of a double: `partition` beats `argpartition`."""
    # The sum keeps a score of 0 from becoming a subnormal number, which a processor may flush.
    keys = np.add(scores, np.finfo(float).tiny, dtype=float)
    bits, mask = keys.view(np.int64), (1 << scores.shape[1].bit_length()) - 1
    bits &= ~mask
    bits |= np.arange(scores.shape[1])
    keys.partition(k - 1, axis=1)
    keys[:, :k].sort(axis=1)
    return bits[:, :k] & mask


def in_order(indices: np.ndarray, scores: np.ndarray) -> Neighbors:
    rows, order = np.arange(len(scores))[:, None], np.argsort(scores, axis=1)
    return Neighbors(indices[rows, order].astype(np.int32), scores[rows, order])
