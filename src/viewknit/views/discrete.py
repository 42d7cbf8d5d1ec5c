"""Which columns of numbers are really categories."""

import numpy as np

from viewknit.views.blocks import spaced_rows
from viewknit.views.kinds import CATALOG, Description
from viewknit.views.kinds.evidence import JUDGED_ROWS
from viewknit.views.matrices import WIDE, column_ranges, dense, is_mostly_zero
from viewknit.views.scaling.mixed import MOST_CATEGORIES
from viewknit.views.table import Matrix

# Whole numbers with at most this many values are codes, and split the samples as a category does.
MOST_CODES = 10
# Columns exclude each other if chance would have given this many rows with a yes in two.
CHANCE_OVERLAPS = 5


def find_codes(table: Matrix) -> np.ndarray:
    """A mask of the columns that hold two values, or a few whole numbers."""
    if is_mostly_zero(table):
        return np.zeros(table.shape[1], bool)
    ordered = np.sort(dense(spaced_rows(table, JUDGED_ROWS)).astype(float), axis=0)
    levels = 1 + (np.diff(ordered, axis=0) > 0).sum(axis=0)
    whole = ~(ordered > np.floor(ordered)).any(axis=0)
    # Values that hardly repeat are few only because the rows are.
    return (levels > 1) & (levels <= np.where(whole, MOST_CODES, 2)) & (5 * levels <= len(ordered))


def _dummy_groups(codes: Matrix) -> np.ndarray:
    """A number for each column, shared by a run of yes and no that spells out one category.

    Such columns foretell each other, and each would seem to share much with the rest.
    """
    width = codes.shape[1]
    if not 1 < width <= WIDE:
        return np.arange(width)
    values = dense(spaced_rows(codes, JUDGED_ROWS))
    low, high = column_ranges(values)
    yes = values > low
    binary = np.count_nonzero(yes & (values < high), axis=0) == 0
    groups, start = np.arange(width), 0
    for end in range(1, width + 1):
        run = yes[:, start:end]
        if end == width or not binary[start : end + 1].all() or run[yes[:, end]].any():
            sizes = run.sum(axis=0)
            if (sizes.sum() ** 2 - sizes @ sizes) / (2 * len(run)) > CHANCE_OVERLAPS:
                groups[start:end] = start
            start = end
    return np.unique(groups, return_inverse=True)[1]


def category_owners(table: Matrix, kind: str, about: Description) -> np.ndarray:
    """The number of each column's category, or -1: the declared ones, then those of codes."""
    owners = about.owners.copy()
    if kind == "categories" or CATALOG[kind].by_column:
        coded = (owners < 0) & (
            True if kind == "categories" else find_codes(table) & (about.bends == 0)
        )
        variables = _dummy_groups(table[:, np.flatnonzero(coded)])
        if kind == "categories" or variables.max(initial=0) < MOST_CATEGORIES:
            owners[coded] = owners.max() + 1 + variables
    return owners
