"""Noticing that clusters merely repeat one column of the input."""

from collections.abc import Iterator

import numpy as np

from viewknit.views.blocks import take_rows
from viewknit.views.container import Views
from viewknit.views.discrete import find_codes
from viewknit.views.matrices import WIDE, dense

# Clusters repeat a column if their adjusted Rand index with its levels is at least this.
SAME_PARTITION = 0.95
COMPARED_ROWS = 5000


def repeated_column(views: Views, labels: np.ndarray) -> str | None:
    """A note if the clusters are the levels of one category or code column; else None.

    `labels` has an entry for each sample, with -1 for those that have no cluster.
    """
    from sklearn.metrics import adjusted_rand_score

    rows = np.flatnonzero(np.asarray(labels) >= 0)
    rows = rows[:: max(1, len(rows) // COMPARED_ROWS)]
    labels, best, note = np.asarray(labels)[rows], SAME_PARTITION, None
    for v, name in enumerate(views.table_names):
        for column, codes in _discrete_columns(views, v, rows):
            known = views.present[rows, v] & ~np.isnan(codes)
            own, levels = labels[known], np.unique(codes[known], return_inverse=True)[1]
            alike = known.mean() > 0.5 and np.ptp(own) and _may_agree(own, levels)
            if alike and (score := adjusted_rand_score(own, levels)) >= best:
                best = score + 1e-9
                note = (
                    f"the clusters merely repeat column {column!r} of view {name!r} "
                    f"(adjusted Rand index {score:.2f}); leave it out to see what else there is"
                )
    return note


def _may_agree(first: np.ndarray, second: np.ndarray) -> bool:
    """Partitions that join very different numbers of pairs need no closer look."""
    pairs = [sizes @ (sizes - 1) for sizes in map(np.bincount, (first, second))]
    return bool(2 * min(pairs) >= SAME_PARTITION * sum(pairs))


def _discrete_columns(views: Views, v: int, rows: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    owners, headings = views.descriptions[v].owners, views.columns[v]
    numbers = np.flatnonzero(owners < 0)
    if not len(rows) or (len(numbers) > WIDE and len(numbers) == len(owners)):
        return
    table = take_rows(views.features[v], rows)
    for owner, name in enumerate(views.categories[v]):
        marks = table[:, np.flatnonzero(owners == owner)]
        yield name, np.where(marks.sum(axis=1) > 0, marks @ np.arange(marks.shape[1]), np.nan)
    if 0 < len(numbers) <= WIDE:
        values = dense(table[:, numbers]).astype(float)
        for at in np.flatnonzero(find_codes(values)):
            yield headings[numbers[at]] if headings else str(numbers[at]), values[:, at]
