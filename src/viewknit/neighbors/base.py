"""What every index returns, and the selection that they share."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from viewknit.runtime.threads import blocks, thread_map
from viewknit.views import Matrix

GROUPS_PER_NEIGHBOR = 6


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
    """The columns and values of each row's `k` lowest scores, in order. None may be NaN.

    For `k` above 1, it is quickest on scores that are stored column by column.
    """
    n_rows, n = scores.shape
    if k == 1:
        columns = scores.argmin(axis=1)[:, None]
        return Neighbors(columns.astype(np.int32), np.take_along_axis(scores, columns, axis=1))
    # Minima are far cheaper than selection, and the k-th lowest of the groups' minima is a bar
    # that few more than k scores pass.
    depth = max(1, n // (GROUPS_PER_NEIGHBOR * k))
    minima = scores.T[: n - n % depth].reshape(depth, n // depth, n_rows).min(axis=0).T.copy()
    minima.sort(axis=1)
    bars = minima[:, k - 1].copy()
    passes = bars >= scores.T
    if np.count_nonzero(passes) > GROUPS_PER_NEIGHBOR * k * n_rows:
        # Copies of one point all pass together, and would fill the memory.
        passes &= (bars > scores.T) | (passes.cumsum(axis=0, dtype=np.int32) <= k)
    passing = np.flatnonzero(passes)
    columns = passing // n_rows
    rows = passing - columns * n_rows
    values = scores[rows, columns]
    chosen, _ = lowest_by_row(rows, values, n_rows, k)
    return Neighbors(columns.astype(np.int32)[chosen], values[chosen])


def lowest_by_row(
    rows: np.ndarray, scores: np.ndarray, n: int, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each of `n` rows, where its `k` lowest `scores` lie; and a mask of rows that have fewer.

    Row, score and position share one integer, since `sort` is far quicker than `lexsort`. A score
    may lose its last bits to the other two. Equal ones keep their order.
    """
    position_bits, row_shift = len(rows).bit_length(), 63 - n.bit_length()
    bits, width = scores.view(f"u{scores.itemsize}"), 8 * scores.itemsize
    ordered = np.where(scores < 0, ~bits, bits | (1 << (width - 1)))
    keys = (ordered >> max(0, width + position_bits - row_shift)).astype(np.int64)
    keys <<= position_bits
    keys |= rows << row_shift
    keys |= np.arange(len(rows))
    keys.sort()
    bounds = keys.searchsorted(np.arange(n + 1) << row_shift)
    chosen = keys.take(bounds[:-1, None] + np.arange(k), mode="clip")
    return chosen & ((1 << position_bits) - 1), np.diff(bounds) < k


def in_order(indices: np.ndarray, scores: np.ndarray) -> Neighbors:
    rows, order = np.arange(len(scores))[:, None], np.argsort(scores, axis=1)
    return Neighbors(indices[rows, order].astype(np.int32), scores[rows, order])
