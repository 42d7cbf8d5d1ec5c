"""Small operations that work alike on dense and sparse tables."""

import numpy as np
import scipy.sparse as sp

from viewknit.views.table import Matrix

# More columns than this make a table wide: a vocabulary or an assay, and no list of variables.
WIDE = 200
# Below this share of non-zero cells, sparse storage takes less than half the memory.
SPARSE_FILL = 0.25


def is_mostly_zero(table: Matrix) -> bool:
    """Whether a table is to be worked on as a sparse one, however it is stored."""
    n, d = table.shape
    return bool(d > WIDE and np.count_nonzero(values_of(table) != 0) < SPARSE_FILL * n * d)


def dense(table: Matrix) -> np.ndarray:
    return table.toarray() if sp.issparse(table) else table


def as_sparse(table: Matrix) -> sp.csr_array:
    """Several times quicker than SciPy's conversion, which goes through coordinates."""
    if sp.issparse(table):
        return sp.csr_array(table)
    held, index = table != 0, np.int32 if table.size < 2**31 else np.int64
    starts = np.r_[0, np.count_nonzero(held, axis=1).cumsum()].astype(index)
    cells = np.flatnonzero(held).astype(index)
    columns = cells - cells // max(1, table.shape[1]) * table.shape[1]
    return sp.csr_array((table.ravel().take(cells), columns, starts), shape=table.shape)


def values_of(table: Matrix) -> np.ndarray:
    """The stored values."""
    return table.data if sp.issparse(table) else table


def with_values(table: Matrix, values: np.ndarray) -> Matrix:
    """A table of the same layout, with other stored values."""
    if sp.issparse(table):
        return sp.csr_array((values, table.indices, table.indptr), shape=table.shape)
    return values


def per_value(table: Matrix, by_column: np.ndarray) -> np.ndarray:
    """One number per column, spread to line up with the stored values."""
    return by_column[table.indices] if sp.issparse(table) else by_column


def column_sums(table: Matrix, values: np.ndarray) -> np.ndarray:
    """By column, the sum of `values`, which line up with the stored values."""
    if sp.issparse(table):
        return np.bincount(table.indices, values, table.shape[1]).astype(float, copy=False)
    return values.sum(axis=0, dtype=float)


def row_sums(table: Matrix, values: np.ndarray) -> np.ndarray:
    """By row, the sum of `values`, which line up with the stored values."""
    return with_values(table, values).sum(axis=1)


def side_by_side(tables: list[Matrix]) -> Matrix:
    """The tables' columns in one table, which is sparse if any of them is."""
    if any(map(sp.issparse, tables)):
        return sp.hstack(list(map(as_sparse, tables)), format="csr")
    return np.hstack(tables)


def column_means(table: Matrix, present: np.ndarray) -> np.ndarray:
    """Each column's mean over the `present` rows that have a value there, or 0."""
    table = table if present.all() else table[present]
    values, counts = values_of(table), table.shape[0]
    if (gaps := np.isnan(values)).any():
        values, counts = np.where(gaps, 0, values), counts - column_sums(table, gaps)
    return column_sums(table, values) / np.maximum(counts, 1)


def column_ranges(table: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each column's least and greatest value, but for NaN."""
    if sp.issparse(table):
        return table.nanmin(axis=0).toarray(), table.nanmax(axis=0).toarray()
    return np.fmin.reduce(table), np.fmax.reduce(table)


def filled(table: Matrix, means: np.ndarray) -> Matrix:
    """`table` with `means` in its NaN cells."""
    values = values_of(table)
    if values.dtype.kind != "f" or not (gaps := np.isnan(values)).any():
        return table
    return with_values(table, np.where(gaps, per_value(table, means), values))


def squared_norms(table: Matrix) -> np.ndarray:
    if sp.issparse(table):
        return with_values(table, table.data**2).sum(axis=1)
    return np.einsum("ij,ij->i", table, table)


def scale_rows(table: Matrix, factors: np.ndarray) -> Matrix:
    if sp.issparse(table):
        return with_values(table, table.data * np.repeat(factors, np.diff(table.indptr)))
    return table * factors[:, None]


def unit_rows(table: Matrix) -> Matrix:
    """Rows of length 1. A row of zeros stays one."""
    lengths = np.sqrt(squared_norms(table))
    return scale_rows(table, 1 / np.where(lengths > 0, lengths, 1))


def first_copies(tables: list[Matrix]) -> tuple[np.ndarray, np.ndarray]:
    """The first of each set of rows that are equal in every table, and each row's set."""
    rng, n = np.random.default_rng(0), tables[0].shape[0]
    hashes = np.zeros(n, np.uint64)
    for table in tables:
        values = values_of(table) + 0.0  # −0 becomes 0
        bits = values.view(f"u{values.itemsize}").astype(np.uint64)
        bits ^= bits >> np.uint64(31)
        keys = rng.integers(2**63, size=table.shape[1], dtype=np.uint64) | np.uint64(1)
        hashes += with_values(table, bits) @ keys
    _, first, sets = np.unique(hashes, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return first[order], np.argsort(order)[sets]
