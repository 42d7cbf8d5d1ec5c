"""Robust multi-view spectral clustering (Xia, Pan, Du and Yin, AAAI 2014). Dense by definition."""

from collections.abc import Sequence

import numpy as np
import scipy.linalg
from sklearn.utils.extmath import randomized_svd

from viewknit.graph.weights import project_to_simplex, unit_sums
from viewknit.runtime.progress import track
from viewknit.runtime.threads import strips, thread_map
from viewknit.solvers.baselines.common import Solution, gaussian_kernel
from viewknit.solvers.kmeans import kmeans
from viewknit.views.matrices import unit_rows

FIRST_PENALTY, GROWTH = 1e-3, 1.9
TOLERANCE = 1e-3


def msc(
    views: Sequence[np.ndarray], n_clusters: int, sparsity: float, max_rounds: int, seed: int
) -> Solution:
    """min ‖P‖_* + λ Σᵥ ‖Eᵥ‖₁ with Tᵥ = P + Eᵥ and the rows of P on the simplex.

    Tᵥ is view v's row-normalised Gaussian kernel. k-means follows, on the top eigenvectors of the
    symmetrised Π^½ P Π^-½, where Π holds P's stationary distribution.
    """
    T = [unit_sums(gaussian_kernel(view)).astype(np.float32) for view in views]
    P, objective = shared_transitions(T, sparsity, max_rounds)
    del T
    n = len(P)
    stationary = np.full(n, 1 / n, P.dtype)
    for _ in range(50):
        stationary = stationary @ P
    root = np.sqrt(stationary.clip(1e-6 / n), dtype=float)
    walk = root[:, None] * P / root
    vectors = scipy.linalg.eigh(walk + walk.T, subset_by_index=(n - n_clusters, n - 1))[1]
    embedding = unit_rows(vectors[:, ::-1])
    return Solution(kmeans(embedding, n_clusters, seed), objective, embedding=embedding)


def shared_transitions(
    T: Sequence[np.ndarray], sparsity: float, max_rounds: int, tolerance: float = TOLERANCE
) -> tuple[np.ndarray, list[float]]:
    """P by ADMM, with Q a copy of P that carries the nuclear norm.

    The multipliers Z and Yᵥ are kept divided by the penalty μ.
    """
    m, n, mu, rank = len(T), len(T[0]), FIRST_PENALTY, 0
    P, Q, Z = (np.zeros_like(T[0]) for _ in range(3))
    E, Y = ([np.zeros_like(t) for t in T] for _ in range(2))

    def update(rows: slice) -> np.ndarray:
        """P, E and Y in a few rows, which stay in the cache. Returns their gap and their noise."""
        pull, sums = sum(T[v][rows] - E[v][rows] - Y[v][rows] for v in range(m)), np.zeros(2)
        P[rows] = project_to_simplex((Q[rows] - Z[rows] + pull) / (m + 1))
        for v in range(m):
            error = T[v][rows] - P[rows]
            shifted = error - Y[v][rows]
            kept = shifted.clip(-sparsity / mu, sparsity / mu)
            E[v][rows], Y[v][rows] = shifted - kept, kept / -GROWTH
            sums += np.square(E[v][rows] - error).sum(), np.abs(error).sum()
        return sums

    objective = []
    for _ in track(range(max_rounds), "separating the noise"):
        gap, noise = np.sum(thread_map(update, strips(n, n)), axis=0)
        Q, values = _shrink(P + Z, 1 / mu, rank)
        Z = (Z + P - Q) / GROWTH
        mu, rank = mu * GROWTH, len(values)
        objective.append(float(values.sum() + sparsity * noise))
        if np.sqrt(gap + np.square(P - Q).sum()) <= tolerance * np.linalg.norm(P):
            break
    return P, objective


def _shrink(matrix: np.ndarray, threshold: float, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """`matrix` with its singular values lowered by `threshold`, and those that stay above 0."""
    count = 2 * rank + 10
    while True:
        whole = 4 * count > len(matrix)
        left, values, right = (
            scipy.linalg.svd(matrix, full_matrices=False)
            if whole
            else randomized_svd(matrix, count, n_iter=2, random_state=0)
        )
        if whole or values[-1] <= threshold:
            break
        count *= 2
    values = values[values > threshold] - threshold
    return left[:, : len(values)] * values @ right[: len(values)], values
