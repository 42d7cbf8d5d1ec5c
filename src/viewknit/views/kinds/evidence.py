"""The properties of a table's values by which its kind is told."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from viewknit.views.blocks import spaced_rows, stored_values
from viewknit.views.matrices import as_sparse, column_means, dense, filled, values_of, with_values
from viewknit.views.scaling.counts import RARE, count_unit
from viewknit.views.scaling.spreads import quantiles
from viewknit.views.selection import largest
from viewknit.views.table import Matrix

# A kind is judged on about this many rows and stored values, and on at least the fewest rows.
JUDGED_ROWS, JUDGED_VALUES, FEWEST_ROWS = 1000, 1_000_000, 100
# Properties that need dense columns are measured on this many.
DENSE_COLUMNS = 200
# Up to this share of the values may be negative or fractional by accident.
STRAY = 0.002
# Where this share of the values repeats their row's least, that is one count.
TIED = 0.2
# Totals that vary by less than this share were fixed.
FIXED_TOTAL = 0.01
# No logarithm of a count or an intensity exceeds this, even to the base 2.
LARGEST_LOG = 40
# The greatest of a table's logarithms is above the first, and under the second times their median.
SMALLEST_LOG, LOG_TAIL = 2, 20


def judged_rows(table: Matrix, present: np.ndarray | None = None) -> Matrix:
    """The rows on which a table is judged."""
    affordable = JUDGED_VALUES * table.shape[0] // max(1, stored_values(table))
    return spaced_rows(table, int(np.clip(affordable, FEWEST_ROWS, JUDGED_ROWS)), present)


def negative_share(table: Matrix) -> float:
    """The share of the non-zero values that are negative."""
    values = values_of(table)
    return float(np.count_nonzero(values < 0) / (np.count_nonzero(values != 0) or 1))


class Evidence:
    """Measures of a few rows of a table. Most concern only its positive values."""

    def __init__(self, rows: Matrix) -> None:
        self.rows, self.width = rows, rows.shape[1]
        self.signed = negative_share(rows) > STRAY

    @cached_property
    def positive(self) -> sp.csr_array:
        """The positive values, in the rows that have any."""
        values = np.fmax(values_of(self.rows), 0, dtype=float)
        table = as_sparse(with_values(self.rows, values)).copy()
        table.eliminate_zeros()
        held = np.diff(table.indptr) > 0
        return table if held.all() else table[held]

    @cached_property
    def columns(self) -> np.ndarray:
        """Evenly spaced columns, dense and without gaps; constant ones are left out."""
        table = self.rows[:, :: -(-self.width // DENSE_COLUMNS)].astype(float)
        table = dense(filled(table, column_means(table, np.ones(table.shape[0], bool))))
        return table[:, np.ptp(table, axis=0) > 0]

    @cached_property
    def _quantiles(self) -> list[float]:
        return quantiles(self.positive.data, [STRAY, 0.5, 0.99, 1]).tolist()

    least = property(lambda self: self._quantiles[0], doc="The least value, but for strays.")
    middle = property(lambda self: self._quantiles[1], doc="The median value.")
    high = property(lambda self: self._quantiles[2], doc="The 99th percentile.")
    top = property(lambda self: self._quantiles[3], doc="The greatest value.")

    @cached_property
    def fill(self) -> float:
        return float(self.positive.nnz / np.prod(self.positive.shape))

    @cached_property
    def has_zeros(self) -> bool:
        """Whether 0 is a value that occurs, as apart from NaN."""
        return bool(np.count_nonzero(values_of(self.rows)) < (1 - STRAY) * np.prod(self.rows.shape))

    @cached_property
    def means(self) -> np.ndarray:
        return self.positive.mean(axis=0)

    @cached_property
    def seen(self) -> np.ndarray:
        """For each column, the share of the rows in which it is not 0."""
        return np.bincount(self.positive.indices, minlength=self.width) / self.positive.shape[0]

    @cached_property
    def totals(self) -> np.ndarray:
        return self.positive.sum(axis=1)

    @cached_property
    def total_spread(self) -> float:
        """The coefficient of variation of the rows' totals."""
        return float(self.totals.std() / self.totals.mean())

    def has_fixed_sum(self, power: int) -> bool:
        """Whether the rows' sums of this power of their values were made equal.

        One large column that hardly varies, such as a year, makes them nearly so too. But there no
        column makes up for another, and the sums vary as much as their parts.
        """
        parts = with_values(self.rows, np.nan_to_num(values_of(self.rows).astype(float)) ** power)
        sums = parts.sum(axis=1)
        if not sums.all():
            parts, sums = parts[np.flatnonzero(sums)], sums[sums != 0]
        if not sums.std() < power * FIXED_TOTAL * sums.mean():
            return False
        return bool(2 * sums.var() < ((parts * parts).mean(axis=0) - parts.mean(axis=0) ** 2).sum())

    @cached_property
    def whole(self) -> bool:
        """Whether nearly all values are counts, or within a tenth of one."""
        values = self.positive.data
        near = abs(values - values.round()) <= 0.1 * values.round()
        # Any value from 5 on is within a tenth of a count, and proves nothing.
        small = values < 5
        exact = np.mean(values == values.round()) > 0.9
        return bool(exact or (small.mean() > 0.1 and near[small].mean() > 0.9))

    @cached_property
    def unit(self) -> float | None:
        """The value of one count."""
        least = self.least if self.ties > TIED else None
        return count_unit(self.positive) or (1.0 if self.whole else least)

    @cached_property
    def multiples(self) -> np.ndarray:
        """Each value over the least in its row."""
        table = self.positive
        least = np.minimum.reduceat(table.data, table.indptr[:-1])
        return table.data / np.repeat(least, np.diff(table.indptr))

    @cached_property
    def ties(self) -> float:
        """The share of the values that repeat their row's least, as ones do at any scale."""
        repeats = np.count_nonzero(self.multiples <= 1.001) - self.positive.shape[0]
        return float(repeats / self.positive.nnz)

    @property
    def tied(self) -> bool:
        """Whether there are more ties than rounding gives; deep counts have few ones."""
        return self.ties > TIED / 4

    @cached_property
    def rescaled_counts(self) -> bool:
        """Whether each row is counts times a factor of its own."""
        larger = self.multiples[self.multiples > 1.001]
        return bool(len(larger) and np.mean(abs(larger - larger.round()) < 0.02) > 0.9)

    @cached_property
    def logged(self) -> bool:
        """Whether the values are fractions of a logarithm's size, without the tail of counts."""
        if not self.positive.nnz:
            return False
        small = SMALLEST_LOG < self.top < min(LARGEST_LOG, LOG_TAIL * self.middle)
        return bool(small and not self.whole and not self.rescaled_counts)

    @cached_property
    def bursts(self) -> float:
        """How often a rare column counts more than 1. A word, once used, is used again."""
        rare = self.positive.data[(self.seen <= RARE)[self.positive.indices]]
        return float(np.mean(rare > 1.5 * np.median(rare))) if len(rare) else 0.0

    def variance_power(self, seen: float = 0.0) -> float:
        """The p in variance ∝ meanᵖ: 1 to 2 for counts, 2 for amounts and 0 for logarithms.

        It is measured on the columns that at least the share `seen` of the rows hold.
        """
        variances = self.positive.power(2).mean(axis=0) - self.means**2
        varied = (variances > 1e-9 * self.means**2) & (self.seen >= seen)
        return _slope(np.log(self.means[varied]), np.log(variances[varied]))

    @cached_property
    def rises_with_detection(self) -> bool:
        """Whether often-seen columns hold larger values, as expression does and tf-idf does not."""
        used = self.seen > 0
        return _slope(np.log(self.seen[used]), self.means[used] / self.seen[used]) >= 0

    @cached_property
    def depth_share(self) -> float:
        """The correlation of a typical common column with the total of the other columns."""
        common = self.positive[:, largest(self.seen, DENSE_COLUMNS)].toarray()
        pairs = np.sqrt(common), np.sqrt((self.totals[:, None] - common).clip(0))
        own, others = (part - part.mean(axis=0) for part in pairs)
        sizes = np.sqrt(np.square(own).sum(axis=0) * np.square(others).sum(axis=0))
        return float(np.median((own * others).sum(axis=0) / np.where(sizes > 0, sizes, 1)))

    @cached_property
    def variations(self) -> np.ndarray:
        """The coefficients of variation of the columns in use."""
        return _variations(self.positive)

    @cached_property
    def dispersion(self) -> float:
        """The median coefficient of variation that remains once the totals are divided out."""
        levelled = _variations(sp.diags_array(1 / self.totals) @ self.positive)
        return float(np.median(np.minimum(levelled, self.variations)))


def _variations(table: sp.csr_array) -> np.ndarray:
    means, squares = table.mean(axis=0), table.power(2).mean(axis=0)
    return np.sqrt((squares[means > 0] / means[means > 0] ** 2 - 1).clip(0))


def _slope(x: np.ndarray, y: np.ndarray) -> float:
    if len(x) < 2 or not np.ptp(x):
        return 0.0
    return float((x - x.mean()) @ y / np.square(x - x.mean()).sum())
