"""Principal axes of dense or sparse tables; sparse ones are centred without being filled in."""

import numpy as np
import scipy.sparse as sp

from viewknit.views.matrices import dense
from viewknit.views.table import Matrix

EXACT_COLUMNS = 300
SPARE_AXES = 20
POWER_STEPS = 4


def _descending(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(matrix.astype(float))
    return values[::-1].clip(0), vectors[:, ::-1]


def _orthonormal(block: np.ndarray) -> np.ndarray:
    block = block.astype(float)
    values, vectors = _descending(block.T @ block)
    keep = values > 1e-13 * values[0]
    return (block @ (vectors[:, keep] / np.sqrt(values[keep]))).astype(np.float32)


def _leading_span(table: Matrix, offset: np.ndarray, count: int) -> np.ndarray:
    """Orthonormal columns that roughly span the leading axes of `table` less `offset`."""
    basis = np.random.default_rng(0).standard_normal((table.shape[1], count), np.float32)
    for _ in range(POWER_STEPS):
        if basis.size:
            scores = _orthonormal(table @ basis - offset @ basis)
            basis = table.T @ scores - np.outer(offset, scores.sum(axis=0))
    return _orthonormal(basis) if basis.size else basis


def principal_axes(table: Matrix, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centre, up to `count` axes as columns, and their variances. There is always one axis."""
    n, d = table.shape
    centre = (table.sum(axis=0, dtype=float) / n).astype(np.float32)
    offset = centre if sp.issparse(table) else np.zeros_like(centre)
    table = table if sp.issparse(table) else table - centre
    basis = None if d <= EXACT_COLUMNS else _leading_span(table, offset, count + SPARE_AXES)
    scores = dense(table) - offset if basis is None else table @ basis - offset @ basis
    variances, turn = _descending(scores.T @ scores / n)
    # Below this, a variance is single precision's rounding.
    floor = max(1e-7 * variances.max(initial=0), 1e-12 * float(centre @ centre))
    count = min(count, int((variances > floor).sum()))
    if count == 0:
        return centre, np.zeros((d, 1), np.float32), np.zeros(1)
    axes = turn[:, :count] if basis is None else basis @ turn[:, :count]
    return centre, axes.astype(np.float32), variances[:count]
