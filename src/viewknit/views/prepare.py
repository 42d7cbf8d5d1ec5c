"""Turning tables into coordinates, by what they hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.linalg import null_space

from viewknit.runtime import InputError, saved
from viewknit.runtime.threads import thread_map
from viewknit.views.blocks import spaced_rows
from viewknit.views.discrete import category_owners
from viewknit.views.kinds import CATALOG, Description, describe
from viewknit.views.kinds.evidence import JUDGED_ROWS, STRAY, negative_share
from viewknit.views.matrices import (
    WIDE,
    dense,
    row_sums,
    squared_norms,
    values_of,
)
from viewknit.views.principal import principal_axes
from viewknit.views.scaling.columns import ColumnScaling, half_ranges, own_units
from viewknit.views.scaling.curves import Indicators
from viewknit.views.scaling.mixed import (
    Context,
    MixedScaling,
    NumberScaling,
    category_loadings,
)
from viewknit.views.standard import NARROWEST
from viewknit.views.table import Matrix, Table

# A table keeps at most this many principal coordinates, unless a method asks for another number.
COORDINATES = 40
# A row of sparse counts with this many different terms is half as reliable as a full one.
HALF_RELIABLE_TERMS = 10
# Rows of zeros are ordinary if chance would give this many. Zeros go together, so it is few.
CHANCE_ROWS = 0.01

Scaling = NumberScaling | MixedScaling


@saved
@dataclass(frozen=True)
class Preparation:
    """How one table is scaled and reduced.

    `variances` are those of the coordinates, and sum to 1. `noise` is how much of each variance
    may be chance. `zero_rows` is true if a row of zeros is a sample like any other, and not an
    empty document or a failed assay.
    """

    VERSION: ClassVar[int] = 2

    kind: str
    scaling: Scaling
    centre: np.ndarray
    axes: np.ndarray
    variances: np.ndarray
    noise: float
    zero_rows: bool

    @property
    def sparse_counts(self) -> bool:
        return CATALOG[self.kind].sparse_counts

    def weigh(self, table: Matrix) -> Matrix:
        """The scaled table in float32, before any reduction. Sparse ones stay so, uncentred."""
        return self.scaling(table)

    def transform(self, table: Matrix, present: np.ndarray) -> np.ndarray:
        """Centred principal coordinates, widest first; zeros for rows that are not `present`."""
        coordinates = np.zeros((len(present), self.axes.shape[1]), np.float32)
        if present.any():
            weighted = self.weigh(table if present.all() else table[present])
            coordinates[present] = weighted @ self.axes - self.centre @ self.axes
        return coordinates

    def reliability(self, table: Matrix, present: np.ndarray) -> np.ndarray:
        """How much each row holds: 0 if it is absent or empty, and below 1 for a short document."""
        return _reliability(table, present, self.kind, self.zero_rows)

    def unclipped(self, table: Matrix, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coordinates with outliers left as they are, and the squared length that they leave.

        Both are on the scale of `transform`, and 0 for rows that are not `present`.
        """
        points, residuals = np.zeros((len(present), self.axes.shape[1])), np.zeros(len(present))
        if present.any():
            weighted = self.scaling(table if present.all() else table[present], clip=False)
            weighted, centre = weighted.astype(float), self.centre.astype(float)
            lengths = squared_norms(weighted) - 2 * (weighted @ centre) + centre @ centre
            points[present] = kept = weighted @ self.axes - centre @ self.axes
            # The axes are at right angles, and all of one length.
            left = lengths * np.square(self.axes[:, 0], dtype=float).sum() - squared_norms(kept)
            residuals[present] = left.clip(0)
        return points, residuals


def _expects_zero_rows(table: Matrix, kind: str) -> bool:
    """Whether the zeros in the other rows, if they fell by chance, could well fill a row."""
    if kind in ("categories", "mixed") or table.shape[1] < NARROWEST:
        return True
    if CATALOG[kind].depth_free or CATALOG[kind].sparse_counts or table.shape[1] > WIDE:
        return False
    zeros = dense(spaced_rows(table, JUDGED_ROWS)) == 0
    zeros = zeros[~zeros.all(axis=1)]
    return bool(len(zeros) and zeros.mean(axis=0).prod() * table.shape[0] > CHANCE_ROWS)


def _reliability(table: Matrix, present: np.ndarray, kind: str, zero_rows: bool) -> np.ndarray:
    if zero_rows:
        return present.astype(np.float32)
    terms = row_sums(table, abs(values_of(table)) > 0) * present
    graded = CATALOG[kind].sparse_counts
    return (terms / (terms + HALF_RELIABLE_TERMS) if graded else terms > 0).astype(np.float32)


def fit_scaling(table: Matrix, kind: str, about: Description, context: Context) -> Scaling:
    """Learn to scale a table's numbers as `kind`, and its categories by what they share."""
    owners = category_owners(table, kind, about)
    numbers, discrete = np.flatnonzero(owners < 0), np.flatnonzero(owners >= 0)
    values = table[:, numbers] if len(discrete) else table
    if not CATALOG[kind].signed and negative_share(values) > STRAY:
        raise InputError(f"it cannot hold {kind}: it has negative values")
    if not len(discrete):
        return CATALOG[kind].fit(values, about.bends)
    scaling = CATALOG[kind].fit(values, about.bends[numbers]) if len(numbers) else None
    table, owners = table[:, discrete], owners[discrete]
    if kind == "categories":
        curve = Indicators.fit(table)
        levels, owners = ColumnScaling.fit(table, curve, half_ranges), owners[curve.columns]
    else:
        levels = ColumnScaling.fit(table, None, own_units)
    loadings = category_loadings(
        scaling(values) if scaling else None, levels(table), owners, context
    )
    return MixedScaling(numbers, scaling, discrete, levels, loadings)


def _without_depth(
    weighted: Matrix, axes: np.ndarray, variances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Principal axes at right angles to the one direction that follows the number of open peaks."""
    depth = np.log1p(row_sums(weighted, values_of(weighted) > 0))
    along = (depth - depth.mean()) @ (weighted @ axes)
    if not along.any():
        return axes, variances
    others = null_space(along[None])
    variances, turn = np.linalg.eigh(others.T * variances @ others)
    return (axes @ others @ turn[:, ::-1]).astype(np.float32), variances[::-1]


def _inflation(shape: tuple[int, int], rank: int) -> float:
    """What sampling adds to the top variance of pure noise, over the variance of this rank.

    By the law of Marchenko and Pastur, it is small with many more rows than columns. Weak axes
    are then real, and it is they that hold the rare groups.
    """
    ratio, angles = min(shape) / max(shape), np.linspace(0, np.pi, 500)[:-1]
    values = 1 + ratio + 2 * np.sqrt(ratio) * np.cos(angles)
    above = np.cumsum(np.sin(angles) ** 2 / values)
    top = values[0] / np.interp(min(0.5, rank / min(shape)), above / above[-1], values)
    return float(top * (1 - (1 + np.sqrt(shape[1] / shape[0])) ** -2))


def _noise(variances: np.ndarray, dims: int, shape: tuple[int, int]) -> float:
    if len(variances) > dims:
        return float(variances[dims]) * _inflation(shape, dims)
    # A narrow table shows its noise only if a few strong axes stand over a level floor.
    middle = np.median(variances)
    level = len(variances) >= 5 and middle < 2 * variances[-1] and variances[0] > 2 * middle
    return float(variances[-1]) if level else 0.0


def fit_preparation(
    table: Matrix,
    present: np.ndarray,
    kind: str | None = None,
    dims: int = COORDINATES,
    about: Description | None = None,
    context: Context | None = None,
) -> Preparation:
    """Learn to prepare an in-memory table, as `kind` or as what it seems to hold.

    Rows that are not `present`, or of reliability 0, are left out.
    """
    about, context = about or describe(Table(table), present=present), context or Context()
    kind = kind or about.kind
    zero_rows = _expects_zero_rows(table, kind)
    used = _reliability(table, present, kind, zero_rows) > 0
    if used.any() and not used.all():
        labels = None if context.labels is None else context.labels[used]
        table, context = table[used], Context([view[used] for view in context.views], labels)
    scaling = fit_scaling(table, kind, about, context)
    weighted = scaling(table)
    centre, axes, variances = principal_axes(weighted, dims + 1 + (kind == "peaks"))
    if kind == "peaks" and len(variances) > 2:
        axes, variances = _without_depth(weighted, axes, variances)
    total = float(variances[:dims].sum()) or 1.0
    noise = _noise(variances, dims, weighted.shape) / total
    axes = np.ascontiguousarray(axes[:, :dims]) / total**0.5
    return Preparation(kind, scaling, centre, axes, variances[:dims] / total, noise, zero_rows)


def fit_preparations(
    tables: Sequence[Matrix],
    present: np.ndarray,
    descriptions: Sequence[Description] = (),
    kinds: Sequence[str | None] | None = None,
    dims: int = COORDINATES,
    labels: np.ndarray | None = None,
) -> list[Preparation]:
    """Learn to prepare in-memory tables about the same rows; `present` has a column for each.

    A category counts for what it shares with the other tables and with `labels` (classes, or -1)
    too. Tables beyond those that have `descriptions` are judged by their values.
    """

    def fit(v: int, others: Sequence[np.ndarray] = ()) -> Preparation:
        about = descriptions[v] if v < len(descriptions) else None
        kind, context = kinds[v] if kinds else None, Context(others, labels)
        try:
            return fit_preparation(tables[v], present[:, v], kind, dims, about, context)
        except InputError as error:
            raise InputError(f"view {about.name if about else v!r}: {error}") from error

    every = range(len(tables))
    found = thread_map(fit, every)
    mixed = [v for v in every if isinstance(found[v].scaling, MixedScaling)]
    if mixed and len(tables) > 1:
        points = thread_map(lambda v: found[v].transform(tables[v], present[:, v]), every)
        for v in mixed:
            found[v] = fit(v, points[:v] + points[v + 1 :])
    return found
