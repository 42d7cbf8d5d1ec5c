"""Exact search through PyTorch, for a GPU."""

import threading
from typing import Any

import numpy as np
import torch

from viewknit.neighbors.base import Neighbors
from viewknit.neighbors.exact import Lifted
from viewknit.neighbors.search import build_index
from viewknit.runtime.threads import blocks
from viewknit.views import Matrix

SCORES_PER_BLOCK = 200_000_000
# Many threads prepare queries, and the device's memory must not grow with them.
_HOLDING_SCORES = threading.Lock()


class TorchIndex:
    def __init__(
        self, points: np.ndarray, device: str = "cpu", n_queries: int | None = None
    ) -> None:
        self.lifted, self.recipe = Lifted(points), (points, n_queries)
        self.points = torch.as_tensor(self.lifted.points, device=device)

    def __reduce__(self) -> tuple[Any, ...]:
        """A Dask worker may have no GPU, so it gets the points and builds an index of its own."""
        return build_index, self.recipe

    def query(self, queries: Matrix, k: int) -> Neighbors:
        indices = np.empty((queries.shape[0], k), np.int32)
        distances = np.empty((queries.shape[0], k), self.lifted.dtype)
        for rows in blocks(queries.shape[0], min(8192, SCORES_PER_BLOCK // len(self.points))):
            block = torch.as_tensor(self.lifted.queries(queries[rows]), device=self.points.device)
            with _HOLDING_SCORES:
                nearest = torch.topk(block @ self.points.T, k, largest=False)
            indices[rows] = nearest.indices.cpu().numpy()
            distances[rows] = nearest.values.clamp(min=0).cpu().numpy()
        return Neighbors(indices, distances)
