"""GMC's own scaling, in which each sample is standardised within each view."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from viewknit.runtime import saved
from viewknit.views.matrices import (
    as_sparse,
    column_means,
    dense,
    filled,
    scale_rows,
    side_by_side,
    squared_norms,
)
from viewknit.views.table import Matrix

# Standardising removes two degrees of freedom from a row, and narrower views cannot spare them.
NARROWEST = 4
# Beyond this many values, single precision halves the time and the memory.
DOUBLE_PRECISION_VALUES = 2_000_000


@saved
@dataclass(frozen=True)
class Standardizer:
    """Sparse rows are only scaled here; the neighbour search allows for their means."""

    means: np.ndarray
    by_row: bool
    sparse: bool

    @classmethod
    def fit(cls, table: Matrix, present: np.ndarray, by_row: bool | str) -> "Standardizer":
        n, d = table.shape
        nonzero = table.nnz if sp.issparse(table) else np.count_nonzero(table)
        sparse = bool(nonzero < 0.05 * n * d or (sp.issparse(table) and d > 256))
        dtype = float if (nonzero if sparse else n * d) <= DOUBLE_PRECISION_VALUES else np.float32
        means = column_means(table, present).astype(dtype)
        return cls(means, bool(d >= NARROWEST if by_row == "auto" else by_row), sparse)

    def transform(self, table: Matrix) -> Matrix:
        table = filled(table, self.means)
        table = as_sparse(table) if self.sparse else dense(table)
        d = table.shape[1]
        if not self.by_row:
            return table.astype(self.means.dtype, copy=False)
        table = table.astype(float, copy=False)
        sizes, means = squared_norms(table), table.sum(axis=1) / d
        if self.sparse:
            spread = sizes - d * means**2
        else:
            table = table - means[:, None]
            spread = squared_norms(table)
        varied = spread > (1e-13 if self.sparse else 1e-26) * sizes
        scale = np.sqrt((d - 1) / np.where(varied, spread, np.inf))
        return scale_rows(table, scale).astype(self.means.dtype, copy=False)

    def rounding(self, points: Matrix) -> float:
        """The size of the rounding error in squared distances between `points`."""
        spread = squared_norms(points if self.sparse else points - points.mean(axis=0))
        return float(32 * np.finfo(points.dtype).eps * np.median(spread))


def joined(tables: Sequence[Matrix]) -> Matrix:
    """The tables side by side, each scaled to unit total variance."""
    parts = []
    for table in tables:
        table = table.astype(float)
        means = table.sum(axis=0) / table.shape[0]
        variance = squared_norms(table).mean() - means @ means
        parts.append(table / np.sqrt(variance) if variance > 1e-12 * (means @ means) else table * 0)
    return side_by_side(parts)
