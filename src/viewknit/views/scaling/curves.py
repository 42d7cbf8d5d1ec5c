"""Curves that even out the noise of dense measurements. NaN stays NaN.

All but `LogRatio` keep 0 at 0, and so keep a sparse table sparse.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.ndimage import median_filter

from viewknit.runtime import InputError, check_memory, saved
from viewknit.views.blocks import spaced_rows, stored_values
from viewknit.views.matrices import (
    column_sums,
    dense,
    per_value,
    row_sums,
    scale_rows,
    values_of,
    with_values,
)
from viewknit.views.scaling.spreads import best_split, quantiles
from viewknit.views.table import Matrix

MOST_LEVELS = 1000
# Enough rows to tell a column's shape, and the fewest non-zero values that do.
SHAPE_ROWS, FEWEST_VALUES = 500, 20
# A tail is heavy if the top 5% of the sizes lie this many times above the lowest quarter.
HEAVY_TAIL = 4
# The log-likelihood per value by which a curve must beat the straight line.
LEAST_GAIN = 0.15
# Standard errors by which a column's losses may exceed the usual by chance.
CHANCE_ERRORS = 3


@saved
@dataclass(frozen=True)
class SquareRoot:
    """√x, for values whose variance grows with their mean."""

    def __call__(self, table: Matrix) -> Matrix:
        return with_values(table, np.sqrt(values_of(table).clip(0)))


@saved
@dataclass(frozen=True)
class Arcsine:
    """arcsin √(x / whole), for shares, whose variance shrinks towards both ends."""

    whole: float

    def __call__(self, table: Matrix) -> Matrix:
        return with_values(table, np.arcsin(np.sqrt((values_of(table) / self.whole).clip(0, 1))))


@saved
@dataclass(frozen=True)
class Arcsinh:
    """arcsinh(x / c): straight below a column's cofactor c, and a logarithm above.

    A column whose cofactor is 0 is left as it is.
    """

    cofactors: np.ndarray

    @classmethod
    def fit(cls, table: Matrix, bends: np.ndarray) -> "Arcsinh":
        """Bend the columns whose `bends` are 1, and of those with 0, the heavy-tailed ones."""
        sample = dense(spaced_rows(table, SHAPE_ROWS)).astype(float)
        sizes = np.sort(np.where(sample == 0, np.nan, abs(sample)), axis=0)
        held, columns = np.isfinite(sizes).sum(axis=0), np.arange(table.shape[1])
        low, high = sizes[held // 4, columns], sizes[held * 19 // 20, columns]
        # A bell around 0 has small sizes too, but as many values on either side.
        one_sided = (sample < -high / 2).sum(axis=0) < held / 50
        heavy = (high > HEAVY_TAIL * low) & one_sided & (held >= FEWEST_VALUES)
        cofactors = np.zeros(len(columns))
        for column in np.flatnonzero((heavy & (bends == 0)) | ((bends > 0) & (held > 0))):
            cofactors[column] = _cofactor(sample[:, column], bends[column] > 0)
        return cls(cofactors)

    def __call__(self, table: Matrix) -> Matrix:
        values = values_of(table)
        cofactors = per_value(table, self.cofactors.astype(values.dtype))
        bent = np.arcsinh(values / np.where(cofactors > 0, cofactors, 1))
        return with_values(table, np.where(cofactors > 0, bent, values))


def _cofactor(column: np.ndarray, always: bool) -> float:
    """The cofactor under which the column is likeliest as one or two bells of equal width.

    Allowing for two keeps a small group that lies far out from being taken for a tail.
    """
    values = np.sort(column[np.isfinite(column) & (column != 0)])
    cofactors = quantiles(abs(values), [0.02, 0.1, 0.25, 0.5])
    curves = np.vstack([values, np.arcsinh(values / cofactors[:, None])]).T
    slopes = np.append(0, -np.log(np.hypot(values, cofactors[:, None])).mean(axis=1))
    within, share = best_split(curves)
    with np.errstate(divide="ignore", invalid="ignore"):
        two = share * np.log(share) + (1 - share) * np.log1p(-share) - np.log(within) / 2
        fits = np.fmax(two, -np.log(curves.std(axis=0))) + slopes
    best = int(fits[1:].argmax())
    return float(cofactors[best]) if always or fits[1 + best] > fits[0] + LEAST_GAIN else 0.0


@saved
@dataclass(frozen=True)
class LogRatio:
    """The centred log ratio: log(1 + x), less the row's mean of it."""

    def __call__(self, table: Matrix) -> np.ndarray:
        logs = np.log1p(dense(table).clip(0))
        counted = (~np.isnan(logs)).sum(axis=1, keepdims=True, dtype=logs.dtype)
        return logs - np.nansum(logs, axis=1, keepdims=True) / counted.clip(1)


@saved
@dataclass(frozen=True)
class Detected:
    """log x less the sample's loading, measured from the level that stands for "not detected".

    The loading is the mean by which a sample's detected values exceed their columns' `means`.
    A value lost by chance tells nothing, and lies at its column's mean. One lost from a column
    that is absent in some samples lies at the limit of detection. If `logged`, the values are
    logarithms already.
    """

    means: np.ndarray
    undetected: np.ndarray
    logged: bool
    nan_is_zero: bool

    @classmethod
    def fit(cls, table: Matrix, logged: bool) -> "Detected":
        found = values_of(table) > 0
        counts = column_sums(table, found)

        def averaged(values: np.ndarray) -> np.ndarray:
            return column_sums(table, values * found) / counts.clip(1)

        means = averaged(_logs(values_of(table), logged))
        means += averaged(values_of(cls(means, means, logged, True)(table)))
        limit = np.quantile(means[counts > 0], 0.05) if found.any() else 0.0
        undetected = means - _absences(means, counts, table.shape[0]) * (means - limit).clip(0)
        return cls(means, undetected, logged, bool(np.isnan(values_of(table)).any()))

    def __call__(self, table: Matrix) -> Matrix:
        values = values_of(table)
        found, logs = values > 0, _logs(values, self.logged)
        excess = row_sums(table, (logs - per_value(table, self.means)) * found)
        loading = excess / row_sums(table, found).clip(1)
        logs -= values_of(scale_rows(with_values(table, found), loading))
        logs -= per_value(table, self.undetected)
        return with_values(table, np.where(found, logs, 0 if self.nan_is_zero else values * 0))


def _absences(means: np.ndarray, counts: np.ndarray, n: int) -> np.ndarray:
    """For each column, the share of its losses beyond those of columns that are as abundant."""
    order = np.flatnonzero(counts)[np.argsort(means[counts > 0])]
    lost, shares = 1 - counts[order] / n, np.zeros(len(means))
    # SciPy leaves its result unwritten if the window is far wider than the values.
    window = min(len(order) or 1, max(FEWEST_VALUES, len(order) // 20))
    usual = median_filter(lost, window, mode="nearest")
    chance = CHANCE_ERRORS * np.sqrt((usual * (1 - usual) + 1 / n) / n)
    shares[order] = (lost - usual - chance).clip(0) / lost.clip(1 / n)
    return shares


def _logs(values: np.ndarray, logged: bool) -> np.ndarray:
    """The logarithms of the positive values, and 0 elsewhere."""
    return np.fmax(values, 0) if logged else np.log(np.where(values > 0, values, 1))


@saved
@dataclass(frozen=True)
class Indicators:
    """For each of `columns`, whether it holds the matching one of `levels`, less whether 0 does."""

    columns: np.ndarray
    levels: np.ndarray

    @classmethod
    def fit(cls, table: Matrix) -> "Indicators":
        """A column of two values needs one indicator; any other gets one for each value."""
        by_column = sp.csc_array(table)
        stored = np.split(by_column.data.astype(float), by_column.indptr[1:-1])
        found = [
            np.unique(np.append(values[~np.isnan(values)], [0] * (len(values) < table.shape[0])))
            for values in stored
        ]
        if (most := max(map(len, found))) > MOST_LEVELS:
            raise InputError(f"it cannot hold categories: one column has {most} different values")
        found = [levels if len(levels) > 2 else np.append(0, levels)[-1:] for levels in found]
        per_column = stored_values(table) / len(found)
        check_memory(32 * per_column * sum(map(len, found)), "an indicator for each level")
        return cls(np.repeat(np.arange(len(found)), list(map(len, found))), np.concatenate(found))

    def __call__(self, table: Matrix) -> Matrix:
        table = table[:, self.columns]
        codes = values_of(table)
        levels = per_value(table, self.levels.astype(codes.dtype))
        marks = (codes == levels).astype(codes.dtype) - (levels == 0)
        return with_values(table, np.where(np.isnan(codes), codes, marks))


Curve = SquareRoot | Arcsine | Arcsinh | LogRatio | Detected | Indicators
