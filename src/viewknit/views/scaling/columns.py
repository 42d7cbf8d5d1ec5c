"""Scaling measurements: a curve, then limits, a centre and a unit for each column."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from viewknit.runtime import saved
from viewknit.runtime.threads import blocks
from viewknit.views.blocks import spaced_rows
from viewknit.views.matrices import (
    as_sparse,
    column_means,
    column_sums,
    dense,
    filled,
    is_mostly_zero,
    per_value,
    values_of,
    with_values,
)
from viewknit.views.scaling.curves import SHAPE_ROWS, Curve
from viewknit.views.scaling.spreads import grouping
from viewknit.views.table import Matrix

# Values are held to within this many times the central 90% of their column.
OUTLIER_SPANS = 5
# Columns of a sparse table are made dense this many at a time.
DENSE_COLUMNS = 1000

Units = Callable[[Matrix, np.ndarray, np.ndarray], np.ndarray]
"""What counts as 1 in each column, from the values and the columns' deviations and ranges."""


@saved
@dataclass(frozen=True)
class ColumnScaling:
    """A missing cell becomes the centre. If `sparse`, each column is shifted so that 0 stays 0."""

    curve: Curve | None
    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    sparse: bool

    @classmethod
    def fit(cls, table: Matrix, curve: Curve | None, units: Units) -> "ColumnScaling":
        sparse = is_mostly_zero(table)
        table = _curved(table, curve, sparse)
        n, dtype = table.shape[0], table.dtype
        everyone = np.ones(n, bool)
        table = filled(table, column_means(table, everyone).astype(dtype))
        low, high = _by_columns(table, _limits).astype(dtype)
        values = _clipped(table, low, high)
        table = with_values(table, values)
        centre = column_sums(table, values) / n
        squares = column_sums(table, np.square(values - per_value(table, centre.astype(dtype))))
        if sparse:
            squares += (n - np.bincount(table.indices, minlength=len(centre))) * centre**2
        extent = dense(table.max(axis=0)) - dense(table.min(axis=0))
        unit = units(table, np.sqrt(squares / n) * (extent > 0), extent)
        scale = 1 / np.where((extent > 0) & (unit > 0), unit, np.inf)
        return cls(curve, low, high, centre.astype(dtype), scale.astype(dtype), sparse)

    def __call__(self, table: Matrix, clip: bool = True) -> Matrix:
        table = _curved(table, self.curve, self.sparse)
        values = _clipped(table, self.low, self.high) if clip else values_of(table)
        if self.sparse:
            values = values_of(filled(with_values(table, values), self.centre))
            values = values * per_value(table, self.scale)
        else:
            values = values - self.centre
            values *= self.scale
            values = filled(values, np.zeros_like(self.centre))
        return with_values(table, values.astype(np.float32, copy=False))


def _curved(table: Matrix, curve: Curve | None, sparse: bool) -> Matrix:
    table = as_sparse(table) if sparse else dense(table)
    table = table.astype(np.result_type(table.dtype, np.float32), copy=False)
    return curve(table) if curve else table


def _clipped(table: Matrix, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    values = np.maximum(values_of(table), per_value(table, low))
    return np.minimum(values, per_value(table, high), out=values)


def _by_columns(table: Matrix, measure: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """`measure` of a few hundred rows, with the columns on the last axis."""
    sample = spaced_rows(table, SHAPE_ROWS)
    sample = sample.tocsc() if sp.issparse(sample) else sample
    parts = blocks(table.shape[1], DENSE_COLUMNS)
    return np.concatenate([measure(dense(sample[:, part])) for part in parts], axis=-1)


def _limits(sample: np.ndarray) -> np.ndarray:
    ordered = np.sort(sample, axis=0)
    low, high = ordered[len(ordered) // 20], ordered[-1 - len(ordered) // 20]
    reach = np.where(high > low, OUTLIER_SPANS * (high - low), np.inf)
    return np.array([low - reach, high + reach])


def own_units(table: Matrix, spreads: np.ndarray, extents: np.ndarray) -> np.ndarray:
    """Standard scores, for columns in different units."""
    values, lowest = values_of(table), dense(table.min(axis=0))
    inner = (values > per_value(table, lowest)) & (values < per_value(table, dense(table.max(0))))
    # A rare yes must not count as many standard deviations.
    two_valued = column_sums(table, inner) == 0
    return np.where(two_valued, extents / 2, spreads * _by_columns(table, grouping))


def one_unit(table: Matrix, spreads: np.ndarray, extents: np.ndarray) -> np.ndarray:
    """The columns keep their relative spreads."""
    return np.full(len(spreads), spreads.mean())


def evened_units(table: Matrix, spreads: np.ndarray, extents: np.ndarray) -> np.ndarray:
    """Half way, on a log scale, between `one_unit` and standard scores."""
    return np.sqrt((spreads + 0.1 * spreads.mean()) * spreads.mean())


def half_ranges(table: Matrix, spreads: np.ndarray, extents: np.ndarray) -> np.ndarray:
    """Yes and no lie 2 apart, as the standard scores of an even split do."""
    return extents / 2
