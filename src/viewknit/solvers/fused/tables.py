"""From the tables to each one's coordinates: prepared, corrected for batches, and whitened."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from viewknit.runtime import saved
from viewknit.runtime.progress import announce
from viewknit.runtime.threads import thread_map
from viewknit.solvers.batches import Correction, fit_correction
from viewknit.solvers.fused.sphere import RIDGE, Sphere, fit_sphere, signal_share
from viewknit.views import Matrix
from viewknit.views.blocks import map_blocks, stack, take_rows
from viewknit.views.prepare import COORDINATES, Preparation, fit_preparations
from viewknit.views.schema import Samples

DIMENSIONS = COORDINATES
# The minor axes of sparse counts mostly mark near-copies, so they are whitened less.
COUNT_RIDGE = 1.0
# New batches are learned from about this many of their rows.
NEW_ROWS = 20_000


class Coordinates(NamedTuple):
    """Samples in one view. A row's `reliability` is 0 without the view, and at most 1."""

    points: np.ndarray
    reliability: np.ndarray

    @property
    def present(self) -> np.ndarray:
        return self.reliability > 0

    @property
    def varied(self) -> np.ndarray:
        """The rows that are present, or none if the view is constant."""
        return self.present & self.points.any()

    def take(self, rows: np.ndarray) -> "Coordinates":
        return Coordinates(self.points[rows], self.reliability[rows])


@saved
@dataclass(frozen=True)
class TableMap:
    """From a table to its principal coordinates, and from those to the view's own space."""

    preparation: Preparation
    sphere: Sphere

    @property
    def signal(self) -> float:
        """The share of the view's coordinates that is not chance."""
        how = self.preparation
        return signal_share(how.variances, how.noise, _ridge(how))


def prepared(preparation: Preparation, table: Matrix, present: np.ndarray) -> Coordinates:
    reliability = preparation.reliability(table, present)
    return Coordinates(preparation.transform(table, reliability > 0), reliability)


def table_sphere(preparation: Preparation, points: np.ndarray) -> Sphere:
    return fit_sphere(points, DIMENSIONS, preparation.noise, ridge=_ridge(preparation))


def _ridge(preparation: Preparation) -> float:
    return COUNT_RIDGE if preparation.sparse_counts else RIDGE


def on_sphere(sphere: Sphere, view: Coordinates) -> Coordinates:
    return Coordinates(sphere(view.points, view.present), view.reliability)


@dataclass(frozen=True)
class Tables:
    """The way from rows of all tables to their coordinates."""

    maps: list[TableMap]
    correction: Correction | None

    def knowing(self, samples: Samples) -> "Tables":
        """With the effects of the batches that are new in `samples`."""
        n = len(samples)
        if not self.correction or not len(
            rows := self.correction.new_rows(samples.batch, n, NEW_ROWS)
        ):
            return self
        tables = [take_rows(table, rows) for table in samples.features]
        views = _prepare([how.preparation for how in self.maps], tables, samples.present[rows])
        batch = None if samples.batch is None else samples.batch[rows]
        return Tables(self.maps, self.correction.extended(*_unzipped(views), batch))

    def blocks(self, samples: Samples) -> list[Matrix]:
        """What `place` takes rows of: the tables, which are present, and the batches."""
        n = len(samples)
        codes = self.correction.codes(samples.batch, n) if self.correction else np.zeros(n, bool)
        return [*samples.features, samples.present, codes[:, None]]

    def place(self, *block: Matrix) -> list[Coordinates]:
        *tables, present, codes = block
        views = _prepare([how.preparation for how in self.maps], tables, present)
        views = _corrected(self.correction, views, codes[:, 0])
        return [on_sphere(how.sphere, view) for how, view in zip(self.maps, views, strict=True)]

    def place_all(self, samples: Samples) -> list[Coordinates]:
        parts = map_blocks(self.place, self.blocks(samples))
        return [Coordinates(*map(stack, zip(*v, strict=True))) for v in zip(*parts, strict=True)]


def _prepare(
    preparations: Sequence[Preparation], tables: Sequence[Matrix], present: np.ndarray
) -> list[Coordinates]:
    return thread_map(
        lambda v: prepared(preparations[v], tables[v], present[:, v]), range(len(tables))
    )


def _unzipped(views: Sequence[Coordinates]) -> tuple[list[np.ndarray], np.ndarray]:
    return [view.points for view in views], np.array([view.present for view in views]).T


def _corrected(
    correction: Correction | None, views: list[Coordinates], codes: np.ndarray
) -> list[Coordinates]:
    if correction is None:
        return views
    pairs = zip(correction(*_unzipped(views), codes), views, strict=True)
    return [Coordinates(points, view.reliability) for points, view in pairs]


def fit_tables(
    samples: Samples,
    rows: np.ndarray,
    tables: Sequence[Matrix],
    kinds: Sequence[str | None],
    seed: int,
    labels: np.ndarray | None,
) -> tuple[Tables, list[Coordinates]]:
    """Learn from these `rows` of `samples`, which are `tables`. Also gives their coordinates."""
    present, known = samples.present[rows], None if labels is None else labels[rows]
    batch = None if samples.batch is None else samples.batch[rows]
    # The batches take up axes of their own, which their correction empties.
    dims = DIMENSIONS + (0 if batch is None else min(len(batch.categories) - 1, DIMENSIONS // 2))
    preparations = fit_preparations(tables, present, samples.descriptions, kinds, dims, known)
    views, correction = _prepare(preparations, tables, present), None
    if batch is not None:
        announce("correcting batches")
        correction = fit_correction(*_unzipped(views), batch, seed)
        views = _corrected(correction, views, batch.codes)
    pairs = zip(preparations, views, strict=True)
    maps = [TableMap(how, table_sphere(how, view.points[view.present])) for how, view in pairs]
    views = [on_sphere(how.sphere, view) for how, view in zip(maps, views, strict=True)]
    return Tables(maps, correction), views
