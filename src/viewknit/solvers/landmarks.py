"""Fitting on some of the samples, so that the others can be attached to them."""

import numpy as np
import scipy.sparse as sp

from viewknit.graph.weights import from_lists, gaussian_weights, unit_sums
from viewknit.neighbors import Neighbors
from viewknit.runtime import InputError
from viewknit.views import Matrix
from viewknit.views.matrices import first_copies
from viewknit.views.selection import first_of_each

# A sample is placed by this many of its nearest, in every method whose paper gives no rule.
VOTERS = 10


def choose_landmarks(
    present: np.ndarray, count: int, seed: int, labels: np.ndarray | None = None
) -> np.ndarray:
    """About `count` rows at random, in order, with a tenth as many from each view at least.

    Each class in `labels` brings its labelled rows too, up to an equal share of half of `count`.
    """
    n = len(present)
    if n <= count:
        return np.arange(n)
    order = np.random.default_rng(seed).permutation(n)
    chosen = [order[:count], *(order[has[order]][: count // 10] for has in present.T)]
    if labels is not None:
        chosen.append(first_of_each(order, labels, max(1, count // (2 * labels.max() + 2))))
    return np.unique(np.concatenate(chosen))


def distinct_rows(
    tables: list[Matrix], k: int, least: int = 1, n_samples: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The rows to solve for, and the one among them that stands for each row.

    Copies are collapsed only if they are so many that they would crowd out k neighbours.
    `n_samples` is how many the rows stand for, if that is more.

    Raises
    ------
    InputError
        If fewer rows differ than `least`, the number of clusters.
    """
    distinct, sets = first_copies(tables)
    if len(distinct) < least:
        raise InputError(
            f"{least} clusters were asked for, but only {len(distinct)} of the "
            f"{n_samples or len(sets)} samples can be told apart by the columns that count"
        )
    if np.bincount(sets).max() <= k // 4:
        return np.arange(len(sets)), np.arange(len(sets))
    return distinct, sets


def voting_edges(found: Neighbors, placed: np.ndarray, n: int) -> sp.csr_array:
    """Gaussian weights to the neighbours `found` among `n`. Each `placed` row sums to 1."""
    weights = unit_sums(gaussian_weights(found.distances)) * placed[:, None]
    return from_lists(found.indices, weights, n)


def over_all(edges: sp.csr_array, landmarks: np.ndarray) -> sp.csr_array:
    """Edges from all samples to landmarks, as a square graph."""
    n, columns = edges.shape[0], landmarks.astype(edges.indices.dtype)[edges.indices]
    return sp.csr_array((edges.data, columns, edges.indptr), shape=(n, n))


def with_rows(table: Matrix, rows: np.ndarray, values: Matrix) -> Matrix:
    """A sparse `table` with `values` in place of these rows."""
    order = np.arange(table.shape[0])
    order[rows] = table.shape[0] + np.arange(len(rows))
    values = values.astype(table.dtype)
    # One part with wide indices would widen the whole.
    values.indices, values.indptr = sp.safely_cast_index_arrays(values, np.int32)
    return sp.vstack([table, values], format="csr")[order]
