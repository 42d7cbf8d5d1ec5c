"""Scaling wide, sparse counts: a damped count times the column's rarity, in rows of length 1."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from viewknit.runtime import saved
from viewknit.views.matrices import (
    as_sparse,
    column_sums,
    per_value,
    scale_rows,
    unit_rows,
    with_values,
)
from viewknit.views.selection import largest
from viewknit.views.table import Matrix

VARIABLE_GENES = 3000
# log(1 + x / c) evens out the variance of counts with overdispersion 1 / 4c, here about 0.1.
PSEUDO_COUNT = 2.0
# Where a column is non-zero in fewer rows than this share, nearly all of its counts are ones.
RARE = 0.05


@saved
@dataclass(frozen=True)
class TermScaling:
    """Words and peaks: √count × idf. A missing cell is 0."""

    columns: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, table: Matrix) -> "TermScaling":
        columns, seen = _shared_columns(table := as_counts(table))
        return cls(columns, _idf(seen, table.shape[0]))

    def __call__(self, table: Matrix, clip: bool = True) -> sp.csr_array:
        table = as_counts(table)[:, self.columns]
        return unit_rows(with_values(table, np.sqrt(table.data) * per_value(table, self.weights)))


@saved
@dataclass(frozen=True)
class GeneScaling:
    """log(1 + x) × `weights` in the variable `columns`, where each row of x sums to `depth`.

    Values that were logged, to the base exp(`log_base`), are first turned back. They were
    levelled before, so they are only multiplied by `depth`. A missing cell gets its column's
    part, in `shares`, of the row's total.
    """

    columns: np.ndarray
    weights: np.ndarray
    depth: float
    shares: np.ndarray | None
    log_base: float | None
    unit_length: bool

    @classmethod
    def fit(cls, table: Matrix, logged: bool = False) -> "GeneScaling":
        table = as_counts(table)
        log_base = _log_base(table) if logged else None
        table = _unlogged(table, log_base)
        n, totals, unit = table.shape[0], table.sum(axis=1), count_unit(table) or 1.0
        depth = 1 / unit if logged else float(np.median(totals)) / unit or 1.0
        factors = np.full(n, depth) if logged else depth / np.where(totals > 0, totals, 1)
        levelled = scale_rows(table, factors.astype(np.float32)).data
        columns, seen = _shared_columns(table)
        sums, squares = column_sums(table, levelled), column_sums(table, levelled**2)[columns]
        # Poisson noise alone gives variance = mean; rank genes by how surely they exceed it.
        ratios = squares / sums[columns].clip(1e-9) - sums[columns] / n
        excess = (ratios - unit * factors.mean()) * np.sqrt(seen)
        best = largest(excess, VARIABLE_GENES)
        shares = (sums / (sums.sum() or 1)).astype(np.float32)
        return cls(columns[best], _idf(seen[best], n), depth / PSEUDO_COUNT, shares, log_base, True)

    def __call__(self, table: Matrix, clip: bool = True) -> sp.csr_array:
        table = as_sparse(table)
        counts = _unlogged(as_counts(table), self.log_base)
        totals = counts.sum(axis=1)
        if self.shares is not None and (gaps := np.isnan(table.data)).any():
            lacking = with_values(table, gaps * per_value(table, self.shares))
            totals = totals / (1 - lacking.sum(axis=1)).clip(1e-3)
            counts = with_values(table, counts.data + scale_rows(lacking, totals).data)
        totals = np.where((totals > 0) & (self.log_base is None), totals, 1)
        table = scale_rows(counts[:, self.columns], self.depth / totals)
        table = with_values(table, np.log1p(table.data) * per_value(table, self.weights))
        return unit_rows(table) if self.unit_length else table


def as_counts(table: Matrix) -> sp.csr_array:
    """Sparse and in single precision, with 0 for what is negative or missing."""
    table = as_sparse(table).astype(np.float32, copy=False)
    return with_values(table, np.fmax(table.data, 0))


def count_unit(table: sp.csr_array) -> float | None:
    """The value of a single count after any rescaling, or None if no column is rare enough."""
    seen = column_sums(table, table.data > 0) / table.shape[0]
    if not seen.any():
        return None
    rarest = max(RARE, np.quantile(seen[seen > 0], RARE))
    # In a column that is non-zero in over half of its rows, most counts are above 1.
    values = table.data[(seen <= min(rarest, 0.5))[table.indices] & (table.data > 0)]
    return float(np.median(values)) if len(values) else None


def _shared_columns(table: sp.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """The columns that two or more rows use, and how many do. One row tells nothing of likeness."""
    seen = column_sums(table, table.data > 0)
    columns = np.flatnonzero(seen > 1) if (seen > 1).any() else np.arange(len(seen))
    return columns, seen[columns]


def _idf(seen: np.ndarray, n: int) -> np.ndarray:
    return (1 + np.log((1 + n) / (1 + seen))).astype(np.float32)


def _unlogged(table: sp.csr_array, log_base: float | None) -> sp.csr_array:
    if log_base is None:
        return table
    # No count reaches exp(30), whose square single precision still holds.
    return with_values(table, np.expm1((table.data * np.float32(log_base)).clip(max=30)))


def _log_base(table: sp.csr_array) -> float:
    """The logarithm of the base, e or 2, under which the rows' totals come out most alike."""

    def unevenness(log_base: float) -> float:
        return float(np.log1p(_unlogged(table, log_base).sum(axis=1)).std())

    return min((1.0, float(np.log(2))), key=unevenness)
