"""Values that only stand in for missing ones: codes such as -999, and rows that were filled in.

Either makes unrelated samples look alike, and so would become a cluster.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from viewknit.runtime import check_memory, listed, saved
from viewknit.views.blocks import is_distributed, map_blocks, spaced_rows, stored_values, take_rows
from viewknit.views.kinds.choose import ASSAY
from viewknit.views.kinds.evidence import judged_rows, negative_share
from viewknit.views.matrices import (
    WIDE,
    column_ranges,
    column_sums,
    dense,
    first_copies,
    is_mostly_zero,
    per_value,
    values_of,
    with_values,
)
from viewknit.views.selection import largest
from viewknit.views.standard import NARROWEST
from viewknit.views.table import Matrix, Table, rows_present

# As surveys write "refused", "not applicable" and "unknown", and as instruments mark a gap.
_RUNS = [int(digit * length) for digit in "789" for length in range(2, 7)]
_WRITTEN = (*_RUNS, 98, 998, 9998, 99.9, 999.9, 9999.9, 1e20, 1e30, float(np.finfo("f4").max))
CODES = (-7, -8, -9, -(2**15), -(2**31), *_WRITTEN, *(-code for code in _WRITTEN))
# A code shows by lying this many times the range of a column's other values away from them. In the
# table's other columns, the second gap is then enough.
SURE_GAP, LIKELY_GAP = 4, 0.5
# A filler occurs this many times as often as any other row.
FILLER_REPEATS = 4
# Most of its values are in under this share of the other rows. A common state, such as two copies
# of every gene, is made of common values.
RARE_VALUE = 0.1
# Copies are sought by this many columns, and compared in other views on this many rows.
COMPARED_COLUMNS, COMPARED_ROWS = 16, 100


@saved
@dataclass(frozen=True)
class StandIns:
    """Of one table: for each code, a mask of the columns in which it means a missing value.

    `filler` is the row that was given to samples that lack the table.
    """

    codes: dict[float, np.ndarray]
    filler: np.ndarray | None = None

    def taken_out(
        self, values: Matrix, present: np.ndarray, name: str
    ) -> tuple[Matrix, np.ndarray]:
        """The table with NaN for the codes, and the `present` rows that still hold something."""
        if self.codes:
            if is_distributed(values):
                blank = partial(_blanked, self.codes)
                values = values.rechunk({1: -1}).map_blocks(blank, meta=blank(values._meta))
            else:
                check_memory(16 * stored_values(values), f"blanking the codes in view {name!r}")
                values = _blanked(self.codes, values)
            present = present & rows_present(Table(values), name)
        return values, present if self.filler is None else present & ~_equal(values, self.filler)


class Cleared(NamedTuple):
    """A table without its stand-ins, and a note on each that was found."""

    values: Matrix
    present: np.ndarray
    stand_ins: StandIns | None
    notes: list[str]


def cleared(table: Table, present: np.ndarray, name: str, others: Sequence[Matrix] = ()) -> Cleared:
    """Only `others`, the other views, can tell a filler from copies of one sample."""
    values, sample, notes = table.values, judged_rows(table.values, present), []
    if codes := _codes(sample, table):
        headings = np.array(table.columns or range(values.shape[1]), object)
        for code, columns in codes.items():
            where = listed(headings[columns & (_counts(sample, code) > 0)])
            notes.append(f"view {name!r}: {code:g} is read as a missing value in {where}")
        values, present = StandIns(codes).taken_out(values, present, name)
        sample = judged_rows(values, present)
    if (filler := _filler(sample) if others else None) is not None:
        filled = present & _equal(values, filler)
        rows = np.flatnonzero(filled)[:COMPARED_ROWS]
        if 2 * len(first_copies([take_rows(other, rows) for other in others])[0]) > len(rows):
            notes.append(
                f"view {name!r}: {filled.sum():,} samples share one row, as if it was filled in, "
                "and count as lacking the view"
            )
            return Cleared(values, present & ~filled, StandIns(codes, filler), notes)
    return Cleared(values, present, StandIns(codes) if codes else None, notes)


def _floats(table: Matrix) -> Matrix:
    return table.astype(np.result_type(table.dtype, np.float32), copy=False)


def _counts(sample: Matrix, code: float) -> np.ndarray:
    return column_sums(sample, values_of(_floats(sample)) == code)


def _codes(sample: Matrix, table: Table) -> dict[float, np.ndarray]:
    """The codes that repeat where no measurement could be, each with all columns it is outside."""
    if is_mostly_zero(sample) and not negative_share(sample):
        return {}
    sample, width = _floats(sample), sample.shape[1]
    # In an assay, -1 is log₂(0 + ½).
    tried = np.array((-1, *CODES) if width < ASSAY else CODES, float)
    declared = [column.name for column in table.encoding if column.reason == "declared"]
    free = ~np.isin(table.columns or [""], declared)
    suspects = free & np.isin(column_ranges(sample), tried.astype(sample.dtype)).any(axis=0)
    if not suspects.any():
        return {}
    part = sample[:, np.flatnonzero(suspects)]
    # Among thousands of genes, a few repeat an odd count by chance.
    shown = [
        code
        for code, columns in _outside(part, tried, True).items()
        if WIDE * np.count_nonzero(columns & (_counts(part, code) > 1)) >= width
    ]
    everywhere = _outside(sample, tried, False) if shown else {}
    return {code: everywhere[code] & free for code in shown}


def _outside(sample: Matrix, codes: np.ndarray, surely: bool) -> dict[float, np.ndarray]:
    """For each of the `codes` that occurs, the columns whose other values it lies apart from."""
    values, held = values_of(sample), codes.astype(sample.dtype)
    coded = np.isin(values, held)
    others = np.where(coded, np.nan, values)
    low, high = column_ranges(with_values(sample, others))
    gap = np.where(high > low, (SURE_GAP if surely else LIKELY_GAP) * (high - low), np.inf)

    def mostly(test: np.ndarray) -> np.ndarray:
        return 2 * column_sums(sample, test) > column_sums(sample, abs(others) > 0)

    def apart(code: float) -> np.ndarray:
        if code > 0:
            # Among prices, 999 is one more price.
            return (code > high + gap) & ~mostly(others % 10 >= 9)
        if code < -1:
            return ~(low < 0) | (code < low - gap)
        if not surely:
            return ~(low < 0) & (high != low)
        # Scores run from -1 through 0, and computed values have a floor there.
        return (low >= 1) & (high > low) & mostly(abs(others - others.round(2)) < 1e-5)

    return {code: apart(code) for code in codes[np.isin(held, values[coded])].tolist()}


def _blanked(codes: dict[float, np.ndarray], table: Matrix) -> Matrix:
    table = _floats(table)
    values = np.array(values_of(table))
    for code, columns in codes.items() if values.size else ():
        values[(values == code) & per_value(table, columns)] = np.nan
    return with_values(table, values)


def _filler(sample: Matrix) -> np.ndarray | None:
    """The one row that repeats among rows that otherwise differ, if it is of uncommon values."""
    if sample.shape[1] < NARROWEST:
        return None
    few = spaced_rows(sample, COMPARED_ROWS)
    fullest = largest(column_sums(few, abs(values_of(few)) > 0), COMPARED_COLUMNS)
    part = np.nan_to_num(dense(sample[:, fullest]))
    # Rows of zeros have a rule of their own, and in sparse tables would hide any other.
    rows = np.flatnonzero(part.any(axis=1))
    first, sets = first_copies([part[rows]])
    *_, second, most = np.sort(np.r_[1, 1, np.bincount(sets)])
    if most < FILLER_REPEATS * second or 2 * len(first) < len(rows) - most:
        return None
    filler = dense(sample[rows[first[[np.bincount(sets).argmax()]]]])[0].astype(float)
    rest = sample[~_equal(sample, filler)]
    if sample.shape[0] - rest.shape[0] < FILLER_REPEATS * second:
        return None
    shared = column_sums(rest, values_of(rest) == per_value(rest, filler))[abs(filler) > 0]
    return filler if np.median(shared) < RARE_VALUE * rest.shape[0] else None


def _equal(table: Matrix, row: np.ndarray) -> np.ndarray:
    """A mask of the rows that are `row`, to single precision and but for their gaps."""

    def in_block(block: Matrix) -> np.ndarray:
        equal = abs(dense(block[:, [top]])[:, 0] - row[top]) <= slack[top]
        equal[equal] = ~(abs(dense(block[equal]) - row) > slack).any(axis=1)
        return equal

    top, slack = np.nanargmax(abs(row)), 1e-6 * abs(row)
    return np.concatenate(map_blocks(in_block, [table]))
