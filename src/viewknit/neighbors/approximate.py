"""Approximate search: points are grouped into k-means cells, and a query visits the nearest.

How many cells it visits is measured, not set: enough to find `RECALL` of the true neighbours of
a sample of the points. Hard data therefore costs time and not accuracy.
"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from viewknit.neighbors.base import Neighbors, in_blocks, in_order, lowest_by_row, smallest
from viewknit.neighbors.exact import ExactIndex
from viewknit.runtime.threads import blocks, map_strips
from viewknit.views import Matrix

RECALL = 0.975
CALIBRATION_POINTS = 400
QUERIES_PER_BLOCK = 16_384
# Enough to outweigh the calls around a product, and few enough to stay in the cache.
SCORES_PER_PRODUCT = 800_000


def _passing(excess: np.ndarray, rows: np.ndarray, cell: slice, k: int) -> tuple[np.ndarray, ...]:
    """The query, the point and the `excess` over the bar, for each pair that has none above 0."""
    size, hits = excess.shape[1], np.flatnonzero(excess <= 0)
    # Copies of one point all pass together, and would fill the memory.
    if len(hits) > 2 * k * len(rows):
        hits = (smallest(excess, k).indices + size * np.arange(len(rows))[:, None]).ravel()
    at = hits // max(1, size)
    return rows[at], hits - at * size + cell.start, excess.take(hits)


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

    def _guests(self, visits: np.ndarray) -> Iterator[tuple[np.ndarray, slice]]:
        """Some of the queries that visit a cell, and the cell's points."""
        starts = np.arange(len(visits) + 1) * visits.shape[1]
        entries = (np.ones(visits.size, bool), visits.ravel(), starts)
        visitors = sp.csr_array(entries, shape=(len(visits), self.n_cells)).tocsc()
        for cell in np.flatnonzero(np.diff(visitors.indptr)):
            start, stop = self.bounds[cell : cell + 2]
            guests = visitors.indices[visitors.indptr[cell] : visitors.indptr[cell + 1]]
            for part in blocks(len(guests), max(16, SCORES_PER_PRODUCT // max(1, stop - start))):
                yield guests[part].astype(np.int64), slice(start, stop)

    def _search(self, queries: Matrix, visits: np.ndarray, k: int) -> Neighbors:
        """The k-th distance in a query's nearest cell is a bar that most other points miss."""
        lifted, points = self.exact.lifted.queries(queries), self.exact.by_column
        bar, offers = np.empty((len(lifted), 1), lifted.dtype), []
        for rows, cell in self._guests(visits[:, :1]):
            scores = lifted[rows] @ points[:, cell]
            # Where the cell is too small, any other points will do for a bar.
            known = scores if scores.shape[1] >= k else lifted[rows] @ points[:, : 2 * k]
            bar[rows, 0] = np.partition(known, k - 1, axis=1)[:, k - 1]
            offers.append(_passing(scores - bar[rows], rows, cell, k))
        # From here on, the product itself takes the bar off each distance.
        lifted[:, -1:] -= bar
        for rows, cell in self._guests(visits[:, 1:]):
            offers.append(_passing(lifted.take(rows, axis=0) @ points[:, cell], rows, cell, k))
        rows, members, distances = map(np.concatenate, zip(*offers, strict=True))
        if not len(rows):
            return self.exact.query(queries, k)
        distances += bar.take(rows)
        chosen, short = lowest_by_row(rows, distances, len(lifted), k)
        found, best = members[chosen], distances[chosen]
        if short.any():
            found[short], best[short] = self.exact.query(queries[np.flatnonzero(short)], k)
        return in_order(found, best)
