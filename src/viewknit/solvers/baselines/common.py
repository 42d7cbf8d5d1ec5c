"""What the baselines share: their result, their stopping rule and their graphs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from viewknit.graph.weights import adaptive_weights
from viewknit.neighbors import nearest_neighbors
from viewknit.views import Matrix

# Squared distances between prepared rows are about 1, in single precision.
TIE = 1e-6


@dataclass(frozen=True)
class Solution:
    """`objective` has one value per round. A field is None where a method has no such thing."""

    labels: np.ndarray
    objective: list[float]
    view_weights: np.ndarray | None = None
    embedding: np.ndarray | None = None
    graph: Matrix | None = None
    sample_view_weights: np.ndarray | None = None
    confidence: np.ndarray | None = None


def has_settled(objective: Sequence[float], tolerance: float) -> bool:
    """Whether the last round changed the objective by less than this share."""
    if len(objective) < 2:
        return False
    return abs(objective[-2] - objective[-1]) <= tolerance * abs(objective[-2])


def adaptive_lists(views: Sequence[np.ndarray], k: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each view's k + 1 nearest and their adaptive weights.

    Tied neighbours get no weight, unless that would leave a sample without an edge in any view.
    """
    lists = [nearest_neighbors(points, k + 1) for points in views]
    weights = [adaptive_weights(found.distances.astype(float), TIE) for found in lists]
    alone = ~np.any([rows.any(axis=1) for rows in weights], axis=0)
    for rows in weights:
        rows[alone] = 1 / rows.shape[1]
    return [(found.indices, rows) for found, rows in zip(lists, weights, strict=True)]


def gaussian_kernel(points: np.ndarray) -> np.ndarray:
    """The dense exp(−‖xᵢ − xⱼ‖² / 2σ²), where σ is the median distance."""
    kernel = euclidean_distances(points - points.mean(axis=0), squared=True)
    width = np.median(kernel)
    kernel /= -2 * (width if width > TIE else kernel.mean() or 1)
    return np.exp(kernel, out=kernel)
