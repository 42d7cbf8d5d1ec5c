"""The scale of a table's values, by which new data that was measured otherwise is noticed.

A batch effect shifts values by a few deviations, depth multiplies counts, and one class fills part
of the range. None of those is another scale.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from viewknit.runtime import InputError, saved
from viewknit.views.kinds import CATALOG, Description
from viewknit.views.kinds.choose import ASSAY
from viewknit.views.kinds.evidence import LARGEST_LOG, Evidence, judged_rows, negative_share
from viewknit.views.matrices import column_means, dense, filled, row_sums, squared_norms, values_of
from viewknit.views.prepare import fit_preparation
from viewknit.views.scaling.columns import ColumnScaling
from viewknit.views.scaling.mixed import MixedScaling
from viewknit.views.table import Matrix

# A whole table is on another scale if it lies this many times outside the training range. One
# column has less evidence behind it, and needs more.
TABLE_FACTOR, COLUMN_FACTOR = 2, 4
# A batch effect moves values by at most this many standard deviations.
BATCH_SHIFT = 3
# Fewer rows than this show no spread, and a single odd sample is no change of scale.
FEWEST_ROWS = 5
# Data that had no negative values has been centred if this share of the new values is negative.
CENTRED = 0.2
SIGNAL_AXES = 20


@saved
@dataclass(frozen=True)
class Profile:
    """What a sample of the training rows was like.

    `sizes` are the least and greatest root mean square of a row; or, where the columns have units
    of their own, the least and greatest size in each. `signal` is each column's share of the
    principal axes, and `levels` its mean; they are kept for wide tables with named columns.
    """

    kind: str
    span: np.ndarray
    sizes: np.ndarray
    spreads: np.ndarray
    signed: bool
    logged: bool
    whole: bool
    signal: np.ndarray | None
    levels: np.ndarray | None

    @classmethod
    def of(
        cls, table: Matrix, present: np.ndarray, about: Description, kind: str, named: bool
    ) -> "Profile":
        rows = judged_rows(table, present)
        values, by_column = Evidence(rows), _by_column(kind, rows)
        sizes = _sizes(rows, by_column)
        held = (sizes > 0).sum(axis=0)
        ordered, columns = np.sort(np.where(sizes > 0, sizes, np.nan), axis=0), np.arange(len(held))
        bounds = np.array([ordered[0], ordered[held * 99 // 100 - (held == len(ordered)), columns]])
        counted = not values.signed and CATALOG[kind].depth_free and values.positive.nnz > 0
        wide = named and rows.shape[1] >= ASSAY
        return cls(
            kind,
            _span(rows),
            bounds,
            _spreads(rows, by_column),
            values.signed,
            bool(counted and values.logged),
            bool(counted and values.whole),
            _signal(rows, about, kind) if wide else None,
            column_means(rows, np.ones(rows.shape[0], bool)).astype(np.float32) if wide else None,
        )

    def check(
        self, table: Matrix, present: np.ndarray, name: str, columns: list[str] | None
    ) -> None:
        """Refuse a table that is on another scale, or normalised otherwise."""
        if not present.any() or self.kind == "categories":
            return
        rows = judged_rows(table, present)
        by_column = _by_column(self.kind, rows)
        if rows.shape[0] < FEWEST_ROWS and (by_column or rows.shape[1] < ASSAY):
            return
        where, before, now = f"view {name!r}", self.span, _span(rows)
        if not self.signed and not by_column and negative_share(rows) > CENTRED:
            cause = "has been centred or scaled"
        elif CATALOG[self.kind].depth_free:
            cause = self._other_stage(Evidence(rows))
        else:
            larger, smaller = self._outside(rows, by_column)
            at = int((larger | smaller).argmax())
            cause = "is far larger" if larger[at] else "is far smaller" if smaller[at] else ""
            if by_column:
                where += f", column {columns[at] if columns else at!r},"
                before, now = self.sizes[:, at], _span(abs(rows[:, [at]]))
        if cause:
            raise InputError(
                f"{where} is on another scale than the model was trained on: it {cause}. Its "
                f"values run from {now[0]:.4g} to {now[1]:.4g}, and the training values from "
                f"{before[0]:.4g} to {before[1]:.4g}. Give it in the same units, logged and "
                "normalised in the same way"
            )

    def _other_stage(self, values: Evidence) -> str:
        """Counts may come at any depth, but not as logarithms or weights."""
        if not values.positive.nnz or values.signed:
            return ""
        if not self.logged and values.logged:
            return "looks logged, and not like raw values"
        if self.logged and values.top > TABLE_FACTOR * max(LARGEST_LOG, self.span[1]):
            return "looks raw, and not logged"
        weighted = self.whole and not values.whole and not values.tied
        return "looks weighted, and not like counts" if weighted and self.kind == "words" else ""

    def _outside(self, rows: Matrix, by_column: bool) -> tuple[np.ndarray, np.ndarray]:
        """Whether the typical size is above or below all training ones, and the spread with it."""
        sizes = np.ma.masked_invalid(_sizes(rows, by_column))
        size = np.ma.median(np.ma.masked_equal(sizes, 0), axis=0).filled(np.nan)
        (low, high), factor = self.sizes, COLUMN_FACTOR if by_column else TABLE_FACTOR
        spreads, few = _spreads(rows, by_column), rows.shape[0] < FEWEST_ROWS
        # Uncentred values of an assay that was centred are larger without being any wider.
        uncentred = self.signed and rows.shape[1] >= ASSAY and not negative_share(rows)
        wider = (few or uncentred) | (spreads > TABLE_FACTOR * self.spreads)
        narrower = few | ((spreads > 0) & (TABLE_FACTOR * spreads < self.spreads))
        larger = (size > factor * high) & (size > high + BATCH_SHIFT * self.spreads) & wider
        # A few values, as in a column that is nearly always 0, show no scale.
        enough = few | (np.count_nonzero(sizes.filled(0), axis=0) >= FEWEST_ROWS)
        return larger & (self.spreads > 0) & enough, (factor * size < low) & narrower & enough


def _by_column(kind: str, rows: Matrix) -> bool:
    return CATALOG[kind].by_column and rows.shape[1] <= 4 * ASSAY


def _span(rows: Matrix) -> np.ndarray:
    values = values_of(rows)
    zero = 0 if values.size < np.prod(rows.shape) else np.nan
    ends = [end.reduce(values, None, float, initial=zero) for end in (np.fmin, np.fmax)]
    return np.nan_to_num(ends)


def _sizes(rows: Matrix, by_column: bool) -> np.ndarray:
    """Each cell's size; or, in one column, each row's root mean square."""
    if by_column:
        return abs(dense(rows).astype(float))
    held = rows.shape[1] - row_sums(rows, np.isnan(values_of(rows)))
    known = filled(rows.astype(float), np.zeros(rows.shape[1]))
    return np.sqrt(squared_norms(known) / held.clip(1))[:, None]


def _spreads(rows: Matrix, by_column: bool) -> np.ndarray:
    """Each column's standard deviation, or their root mean square."""
    rows, everyone = rows.astype(float), np.ones(rows.shape[0], bool)
    if sp.issparse(rows) and not by_column:
        variances = column_means(rows * rows, everyone) - column_means(rows, everyone) ** 2
    else:
        variances = column_means((dense(rows) - column_means(rows, everyone)) ** 2, everyone)
    return np.sqrt((variances if by_column else variances.mean(keepdims=True)).clip(0))


def _signal(rows: Matrix, about: Description, kind: str) -> np.ndarray:
    """Each column's share of the variance that the leading axes hold beyond noise."""
    d = rows.shape[1]
    how = fit_preparation(rows, np.ones(rows.shape[0], bool), kind, SIGNAL_AXES, about)
    loads = np.square(how.axes) @ (how.variances - how.noise).clip(0)
    scaling, columns = how.scaling, np.arange(d)
    if isinstance(scaling, MixedScaling):
        loads = np.ones(d)
    elif not isinstance(scaling, ColumnScaling):
        columns = scaling.columns
    signal = np.bincount(columns, loads, d)
    return (signal / signal.sum() if signal.any() else np.full(d, 1 / d)).astype(np.float32)
