"""Approximate search: points are grouped into k-means cells, and a query visits the nearest.

How many cells it visits is measured, not set: enough to find `RECALL` of the true neighbours of
a sample of the points. Hard data therefore costs time and not accuracy.
"""

import numba
import numpy as np
import scipy.sparse as sp

from viewknit.neighbors.base import Neighbors, in_blocks, in_order
from viewknit.neighbors.exact import ExactIndex
from viewknit.runtime.threads import map_strips
from viewknit.views import Matrix

RECALL = 0.975
CALIBRATION_POINTS = 400
QUERIES_PER_BLOCK = 16_384


@numba.njit(cache=True, nogil=True)
def _keep_nearest(
    scores: np.ndarray, rows: np.ndarray, start: int, best: np.ndarray, found: np.ndarray
) -> None:  # pragma: no cover
    """Offer each row of scores to its query's max-heap."""
    k = best.shape[1]
    for i in range(len(rows)):
        row = rows[i]
        worst = best[row, 0]
        # Most cells hold nothing better, and this loop, unlike the next, is vectorised.
        better = 0
        for j in range(scores.shape[1]):
            better += scores[i, j] < worst
        if better == 0:
            continue
        for j in range(scores.shape[1]):
            score = scores[i, j]
            if score < worst:
                at, child = 0, 1
                while child < k:
                    if child + 1 < k and best[row, child + 1] > best[row, child]:
                        child += 1
                    if best[row, child] <= score:
                        break
                    best[row, at], found[row, at] = best[row, child], found[row, child]
                    at, child = child, 2 * child + 1
                best[row, at], found[row, at] = score, start + j
                worst = best[row, 0]


def _centres(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """A few rounds of k-means on a sample: cells need only be compact."""
    sample = points[rng.permutation(len(points))[: 32 * count]]
    centres = sample[:count]
    for _ in range(5):
        cells = ExactIndex(centres).query(sample, 1).indices[:, 0]
        members = sp.csr_array((np.ones(len(sample), np.float32), (cells, np.arange(len(sample)))))
        sizes = members.sum(axis=1)
        centres = (members @ sample)[sizes > 0] / sizes[sizes > 0, None]
    return centres


class CellIndex:
    def __init__(self, points: np.ndarray) -> None:
        # A fixed seed keeps the index a function of its points, so it need not be saved.
        rng = np.random.default_rng(0)
        centres = _centres(points, int(np.sqrt(len(points))), rng)
        self.n_cells, self.centres = len(centres), ExactIndex(centres)
        cells = self.centres.query(points, 1).indices[:, 0]
        self.order = np.argsort(cells, kind="stable").astype(np.int32)
        self.cells = cells[self.order]
        self.bounds = np.searchsorted(self.cells, np.arange(self.n_cells + 1))
        self.exact = ExactIndex(points[self.order])
        self.sample = points[rng.permutation(len(points))[:CALIBRATION_POINTS]]
        self.probes: dict[int, int] = {}

    def _nearest_cells(self, queries: Matrix, count: int) -> np.ndarray:
        """Each cell's number rides in the last bits of its distance: `sort` beats `argsort`."""
        mask = (1 << self.n_cells.bit_length()) - 1

        def nearest(block: Matrix) -> np.ndarray:
            distances = self.centres.lifted.queries(block) @ self.centres.by_column
            keys = distances.view(f"i{distances.itemsize}")
            keys &= ~mask
            keys |= np.arange(self.n_cells, dtype=keys.dtype)
            keys.sort(axis=1)
            return (keys[:, :count] & mask).astype(np.int32)

        return map_strips(nearest, queries, width=self.n_cells // 2)

    def _probes_for(self, k: int) -> int:
        if k not in self.probes:
            true = self.exact.query(self.sample, min(k + 1, len(self.order))).indices[:, 1:]
            ranks = np.argsort(self._nearest_cells(self.sample, self.n_cells), axis=1)
            needed = np.take_along_axis(ranks, self.cells[true], axis=1)
            self.probes[k] = int(np.quantile(needed, RECALL)) + 1
        return self.probes[k]

    def query(self, queries: Matrix, k: int) -> Neighbors:
        visits = self._nearest_cells(queries, self._probes_for(k))
        # Queries from one cell visit the same few cells, which makes for large products.
        order = np.argsort(visits[:, 0], kind="stable")
        indices, distances = in_blocks(
            lambda rows: self._search(queries[order[rows]], visits[order[rows]], k),
            len(order),
            min(QUERIES_PER_BLOCK, max(1024, len(order) // 8 + 1)),
        )
        back = np.argsort(order)
        return Neighbors(self.order[indices[back]], distances[back].clip(min=0))

    def _search(self, queries: Matrix, visits: np.ndarray, k: int) -> Neighbors:
        lifted, points = self.exact.lifted.queries(queries), self.exact.lifted.points
        best = np.full((len(lifted), k), np.inf, lifted.dtype)
        found = np.full((len(lifted), k), -1, np.int32)
        # The nearest cell goes first: it sets a bar that most later points miss.
        for part in (visits[:, :1], visits[:, 1:]):
            starts = np.arange(len(part) + 1) * part.shape[1]
            entries = (np.ones(part.size, bool), part.ravel(), starts)
            visitors = sp.csr_array(entries, shape=(len(part), self.n_cells)).tocsc()
            for cell in np.flatnonzero(np.diff(visitors.indptr)):
                start, stop = self.bounds[cell : cell + 2]
                guests = visitors.indices[visitors.indptr[cell] : visitors.indptr[cell + 1]]
                step = max(16, 200_000 // max(1, stop - start))
                for first in range(0, len(guests), step):
                    rows = guests[first : first + step].astype(np.int64)
                    _keep_nearest(lifted[rows] @ points[start:stop].T, rows, start, best, found)
        if len(short := np.flatnonzero((found < 0).any(axis=1))):
            found[short], best[short] = self.exact.query(queries[short], k)
        return in_order(found, best)
