"""Exact search by blocked matrix products, for dense and for sparse points."""

import numpy as np
import scipy.sparse as sp

from viewknit.neighbors.base import Neighbors, in_blocks, smallest
from viewknit.views import Matrix

# Few enough to stay in the cache.
SCORES_PER_BLOCK = 1_000_000


def _block_rows(n_points: int) -> int:
    return int(np.clip(SCORES_PER_BLOCK // n_points, 64, 4096))


class Lifted:
    """Points in a form where one product gives distances: [q, 1, ‖q‖²] · [−2p, ‖p‖², 1]."""

    def __init__(self, points: np.ndarray) -> None:
        self.dtype = np.result_type(points.dtype, np.float32)
        # Far from the origin, the product would lose the distances to rounding.
        self.origin = points.mean(axis=0, dtype=float).astype(self.dtype)
        self.points = self.queries(points)
        self.points[:, :-2] *= -2
        self.points[:, -2:] = self.points[:, :-3:-1].copy()

    def queries(self, queries: Matrix) -> np.ndarray:
        queries = queries.toarray() if sp.issparse(queries) else queries
        lifted = np.ones((len(queries), queries.shape[1] + 2), self.dtype)
        centred = np.subtract(queries, self.origin, out=lifted[:, :-2])
        lifted[:, -1] = np.einsum("ij,ij->i", centred, centred)
        return lifted


class ExactIndex:
    def __init__(self, points: np.ndarray) -> None:
        self.lifted = Lifted(points)
        self.by_column = self.lifted.points.T

    def query(self, queries: Matrix, k: int) -> Neighbors:
        def search(rows: slice) -> Neighbors:
            block = self.lifted.queries(queries[rows])
            scores = block @ self.by_column if k == 1 else (self.lifted.points @ block.T).T
            return smallest(scores, k)

        indices, distances = in_blocks(
            search, queries.shape[0], _block_rows(len(self.lifted.points))
        )
        return Neighbors(indices, distances.clip(min=0))


class SparseIndex:
    """With `centre_rows`, rows are compared less their own means, and still stay sparse."""

    def __init__(self, points: Matrix, centre_rows: bool = False) -> None:
        self.dtype = np.result_type(points.dtype, np.float32)
        points = sp.csr_array(points, dtype=self.dtype)
        self.centre_rows = centre_rows
        self.by_column = (-2 * points).T.tocsr()
        self.norms, self.offsets = self._moments(points)

    def _moments(self, rows: sp.csr_array) -> tuple[np.ndarray, np.ndarray]:
        offsets = rows.sum(axis=1) * (self.centre_rows / rows.shape[1] ** 0.5)
        return rows.power(2).sum(axis=1) - offsets**2, offsets

    def query(self, queries: Matrix, k: int) -> Neighbors:
        def search(rows: slice) -> Neighbors:
            block = sp.csr_array(queries[rows], dtype=self.dtype)
            norms, offsets = self._moments(block)
            scores = (block @ self.by_column).toarray()
            scores += self.norms
            if self.centre_rows:
                scores += np.outer(2 * offsets, self.offsets)
            indices, partial = smallest(scores, k)
            return Neighbors(indices, (partial + norms[:, None]).clip(min=0))

        return in_blocks(search, queries.shape[0], _block_rows(len(self.norms)))
