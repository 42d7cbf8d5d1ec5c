"""Picking positions by size, overall or within groups. Ties go to the earlier one."""

import numpy as np


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """Where the `count` largest `values` lie, in their own order."""
    return np.sort(np.argsort(-values, kind="stable")[:count])


def first_of_each(order: np.ndarray, groups: np.ndarray, most: int) -> np.ndarray:
    """The first `most` rows of each group in this `order`. Rows of group -1 are left out."""
    order = order[groups[order] >= 0]
    order = order[np.argsort(groups[order], kind="stable")]
    sizes = np.bincount(groups[order])
    return order[np.arange(len(order)) - np.repeat(sizes.cumsum() - sizes, sizes) < most]
