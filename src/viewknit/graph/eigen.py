"""The lowest eigenvectors of a graph's Laplacian."""

import warnings
from collections.abc import Callable
from operator import imul, isub
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from viewknit.graph.components import components
from viewknit.graph.laplacian import laplacian, reciprocal
from viewknit.graph.lobpcg import Operator, lobpcg, strips_of
from viewknit.graph.propagation import threaded_product
from viewknit.runtime.devices import torch_device
from viewknit.runtime.threads import thread_map

PLAIN_STEPS = 60
FURTHER_STEPS = 200


class Spectrum(NamedTuple):
    """Eigenvalues, and orthonormal eigenvectors as columns."""

    values: np.ndarray
    vectors: np.ndarray


def lowest_eigenvectors(
    graph: sp.csr_array,
    count: int,
    *,
    normalize: bool = False,
    start: np.ndarray | None = None,
    tolerance: float = 1e-3,
) -> Spectrum:
    """The `count` lowest eigenpairs of the Laplacian of a symmetric graph.

    Null vectors come exactly from the components, largest first. The others come from a block
    method, which finds every copy of a repeated eigenvalue. `start` holds guesses at the vectors.
    """
    n = graph.shape[0]
    graph = graph.astype(float, copy=False)
    count, islands = min(count, n), components(graph)
    degrees = graph.sum(axis=1)
    mass = np.where(degrees > 0, degrees, 1) if normalize else np.ones(n)
    rows = np.flatnonzero(islands < count)
    null = np.zeros((n, min(count, islands.max() + 1)))
    null[rows, islands[rows]] = np.sqrt(mass / np.bincount(islands, mass)[islands])[rows]
    zeros, wanted = np.zeros(null.shape[1]), count - null.shape[1]
    if wanted == 0:
        return Spectrum(zeros, null)
    guess = _random_block(n, wanted)[:, : n - null.shape[1]]
    if start is not None:
        known = start[:, -wanted:]
        # The noise keeps guesses that fall in the null space from vanishing.
        guess[:, : known.shape[1]] *= 1e-4 * np.linalg.norm(known, axis=0).max() / np.sqrt(n)
        guess[:, : known.shape[1]] += known
    values, vectors = _solve(laplacian(graph, normalize), null, guess, wanted, tolerance)
    return Spectrum(np.r_[zeros, values[:wanted].clip(0)], np.hstack([null, vectors[:, :wanted]]))


def _random_block(n: int, wanted: int) -> np.ndarray:
    # A few more vectors than wanted, so that convergence does not hang on one small gap.
    return np.random.default_rng(0).standard_normal((n, wanted + max(3, wanted // 5)))


def _solve(
    matrix: sp.csr_array, null: np.ndarray, guess: np.ndarray, wanted: int, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    xp, send, fetch, multiply = _backend(matrix)
    exclude, jacobi = send(null), send(reciprocal(matrix.diagonal())[:, None])

    def deflate(block: Any) -> Any:
        """In place."""
        parts = strips_of(block)
        overlap = sum(thread_map(lambda rows: exclude[rows].T @ block[rows], parts))
        thread_map(lambda rows: isub(block[rows], exclude[rows] @ overlap), parts)
        return block

    def run(precondition: Operator, start: Any, steps: int) -> tuple[Any, Any, bool]:
        def search(block: Any) -> Any:
            return deflate(precondition(block))

        return lobpcg(xp, multiply, search, deflate(start), wanted, tolerance, steps)

    values, vectors, converged = run(lambda block: imul(block, jacobi), send(guess), PLAIN_STEPS)
    if not converged:
        # Long thin shapes have tiny gaps, which only a multilevel preconditioner crosses quickly.
        cycle = _multigrid(matrix, null.sum(axis=1))
        values, vectors, converged = run(lambda b: send(cycle(fetch(b))), vectors, FURTHER_STEPS)
    if not converged:
        from sklearn.exceptions import ConvergenceWarning  # slow to import, on every Dask worker

        warnings.warn(
            f"the eigensolver did not converge on a graph of {matrix.shape[0]:,} nodes, "
            "so the result rests on rough eigenvectors",
            ConvergenceWarning,
            stacklevel=2,
        )
    return fetch(values), fetch(vectors)


def _backend(matrix: sp.csr_array) -> tuple[Any, Operator, Operator, Operator]:
    """The array module, the ways to it and back, and the product with `matrix` there."""
    if device := torch_device():
        import torch

        def send(array: np.ndarray) -> torch.Tensor:
            return torch.as_tensor(array, device=device)

        entries = matrix.tocoo()
        places = send(np.stack(entries.coords).astype(np.int64))
        tensor = torch.sparse_coo_tensor(
            places, send(entries.data), matrix.shape, check_invariants=False
        ).coalesce()
        return torch, send, lambda block: block.cpu().numpy(), lambda block: tensor @ block
    return np, np.asarray, np.asarray, threaded_product(matrix)


def _multigrid(matrix: sp.csr_array, smooth: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """One V-cycle on a block of vectors, over pyamg's aggregates."""
    import pyamg

    shift = 1e-9 * matrix.diagonal().mean() * sp.eye_array(matrix.shape[0])
    shifted = sp.csr_matrix(matrix + shift)
    shifted.indices, shifted.indptr = sp.safely_cast_index_arrays(shifted, np.int32)
    # Local weighting needs no spectral radius, whose estimate would draw on the global generator.
    levels = pyamg.smoothed_aggregation_solver(
        shifted,
        B=smooth[:, None],
        smooth=("jacobi", {"weighting": "local"}),
        improve_candidates=None,
        max_coarse=200,
    ).levels
    operators = [threaded_product(sp.csr_array(level.A)) for level in levels]
    damping = [
        1.4 * reciprocal(sp.csr_array(abs(level.A)).sum(axis=1))[:, None] for level in levels
    ]
    coarsest = np.linalg.pinv(levels[-1].A.toarray(), hermitian=True)

    def cycle(block: np.ndarray, depth: int = 0) -> np.ndarray:
        if depth == len(levels) - 1:
            return coarsest @ block
        level, multiply = levels[depth], operators[depth]
        answer = damping[depth] * block
        answer += level.P @ cycle(level.R @ (block - multiply(answer)), depth + 1)
        return answer + damping[depth] * (block - multiply(answer))

    return cycle
