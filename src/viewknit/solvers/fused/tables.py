"""One table's coordinates, and how much each of its rows has to say."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from viewknit.runtime import saved
from viewknit.solvers.fused.sphere import RIDGE, Sphere, fit_sphere
from viewknit.views import Matrix
from viewknit.views.cells import values_of, with_values
from viewknit.views.kinds import SPARSE_COUNTS, detect_kind
from viewknit.views.prepare import Preparation, fit_preparation
from viewknit.views.standard import NARROWEST

DIMENSIONS = 40
# A row of counts with this many different terms is given half the say of a full one.
HALF_SAY_TERMS = 10
# The minor axes of sparse counts mostly mark near-copies, so they are whitened less.
COUNT_RIDGE = 1.0


class Placed(NamedTuple):
    """Coordinates in one view, and each row's say: 0 without the view, at most 1."""

    points: np.ndarray
    say: np.ndarray


@saved
@dataclass(frozen=True)
class TableMap:
    preparation: Preparation
    sphere: Sphere

    def __call__(self, table: Matrix, present: np.ndarray) -> Placed:
        say = _say(table, present, self.preparation.kind)
        return Placed(self.sphere(self.preparation.transform(table, say > 0), say > 0), say)


def _say(table: Matrix, present: np.ndarray, kind: str) -> np.ndarray:
    if kind == "categories" or table.shape[1] < NARROWEST:
        return present.astype(np.float32)
    # A row of zeros is an empty document or a failed assay, and says nothing.
    terms = with_values(table, abs(values_of(table)) > 0).sum(axis=1) * present
    counts = kind in SPARSE_COUNTS
    return (terms / (terms + HALF_SAY_TERMS) if counts else terms > 0).astype(np.float32)


def table_sphere(preparation: Preparation, coordinates: np.ndarray) -> Sphere:
    ridge = COUNT_RIDGE if preparation.kind in SPARSE_COUNTS else RIDGE
    return fit_sphere(coordinates, coordinates.shape[1], preparation.noise, ridge=ridge)


def fit_table(table: Matrix, present: np.ndarray, kind: str | None) -> tuple[TableMap, Placed]:
    kind = kind or detect_kind(table if present.all() or not present.any() else table[present])
    say = _say(table, present, kind)
    preparation = fit_preparation(table, say > 0, kind, DIMENSIONS)
    coordinates = preparation.transform(table, say > 0)
    sphere = table_sphere(preparation, coordinates[say > 0])
    return TableMap(preparation, sphere), Placed(sphere(coordinates, say > 0), say)


def scrambled(table: Matrix, rng: np.random.Generator) -> Matrix:
    """The table with each column shuffled by itself: the same values, and no structure."""
    if not sp.issparse(table):
        return rng.permuted(table, axis=0)
    rows = rng.integers(table.shape[0], size=table.nnz)
    return sp.csr_array((table.data.astype(np.float32), (rows, table.indices)), shape=table.shape)
