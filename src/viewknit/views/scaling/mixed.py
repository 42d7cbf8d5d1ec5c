"""Scaling a table that holds categories, each of which counts for what it shares with the rest.

A category splits the samples cleanly whatever it means, so at full weight a coin flip would
decide the clusters. Its levels are therefore placed by their means in the other columns and views,
along the canonical directions that beat chance. Donors within a group then coincide, and the
levels of a coin flip all do. Only where nothing else has any structure do levels count as such.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp
from scipy.special import entr

from viewknit.runtime import saved
from viewknit.runtime.threads import thread_map
from viewknit.views.blocks import spaced_rows
from viewknit.views.matrices import dense, first_copies, side_by_side
from viewknit.views.principal import principal_axes
from viewknit.views.scaling.columns import ColumnScaling
from viewknit.views.scaling.counts import GeneScaling, TermScaling
from viewknit.views.table import Matrix

# Sharing is measured on about this many rows, against this many axes of the rest.
SHARING_ROWS, SHARING_AXES = 5000, 20
# A category that shares this much of its variance, a correlation of 0.5, counts in full.
FULL_SHARE = 0.25
# One category fixes another if it accounts for this much of its variance.
FIXED = 0.95
# Standard errors by which a correlation must exceed the largest that chance gives.
MARGIN = 1.5
# Among more categories than this no single one can decide, and all count in full.
MOST_CATEGORIES = 60
# The rest is made of at most about this many indicators, those of the commonest levels.
MOST_INDICATORS = 400
# Two levels lie at most as far apart as those of plain indicators at ±1.
WIDEST = 8**0.5
# In a table of nothing but categories, idle ones keep samples distinct if the others tell fewer
# patterns apart than this. Beyond that they would only turn each pattern into an island.
LEAST_WEIGHT, FEWEST_PATTERNS = 0.01, 16
# Groups in the numbers are sought on this many rows and axes, and are clear at this gain per row.
GROUPING_ROWS, GROUPING_AXES, CLEAR_GROUPS = 500, 5, 0.05

NumberScaling = ColumnScaling | TermScaling | GeneScaling


@dataclass(frozen=True)
class Context:
    """What else is known of a table's rows: other views' coordinates, and classes or -1."""

    views: Sequence[np.ndarray] = field(default_factory=tuple)
    labels: np.ndarray | None = None


@saved
@dataclass(frozen=True)
class MixedScaling:
    """The scaled `numbers`, beside the scaled `discrete` columns times `loadings`."""

    numbers: np.ndarray
    number_scaling: NumberScaling | None
    discrete: np.ndarray
    discrete_scaling: ColumnScaling
    loadings: sp.csr_array

    def __call__(self, table: Matrix, clip: bool = True) -> Matrix:
        parts = [self.discrete_scaling(table[:, self.discrete], clip) @ self.loadings]
        if self.number_scaling:
            parts.insert(0, self.number_scaling(table[:, self.numbers], clip))
        return side_by_side(parts)


def category_loadings(
    numbers: Matrix | None, discrete: Matrix, owners: np.ndarray, context: Context
) -> sp.csr_array:
    """The map from scaled discrete columns to what they add; `owners` numbers their categories."""
    groups = [np.flatnonzero(owners == owner) for owner in np.unique(owners)]
    if len(groups) > MOST_CATEGORIES:
        return sp.eye_array(len(owners), dtype=np.float32, format="csr")
    rows = slice(None, None, max(1, discrete.shape[0] // SHARING_ROWS))
    categories = [discrete[rows][:, group] for group in groups]
    own, unit = _reduced(None if numbers is None else numbers[rows], categories[0].shape[0])
    others = [view[rows, :SHARING_AXES] for view in context.views]
    commonest = [_commonest(c, max(2, MOST_INDICATORS // len(groups))) for c in categories]
    pool = np.hstack([own, *commonest]).astype(float)
    pool -= pool.mean(axis=0)
    pooled_from = np.repeat(np.arange(-1, len(groups)), [c.shape[1] for c in (own, *commonest)])
    covariance = pool.T @ pool

    nested = _nested(covariance, pooled_from)

    def with_the_rest(at: int) -> tuple[np.ndarray, float]:
        rest = ~np.isin(pooled_from, np.flatnonzero(nested[at]))
        axes = np.linalg.eigh(covariance[np.ix_(rest, rest)])[1][:, -SHARING_AXES:]
        return _shared(categories[at], np.hstack([pool[:, rest] @ axes, *others]))

    shared = thread_map(with_the_rest, range(len(groups)))
    structure = max(
        *(share for _, share in shared),
        *(_leading_share(view[rows]) for view in context.views),
        _leading_share(own),
    )
    if structure < FULL_SHARE:
        structure = max(structure, _grouped_share(own))
    plain = max(1 - structure / FULL_SHARE, 0)
    if numbers is None:
        telling = [
            category for category, (_, share) in zip(categories, shared, strict=True) if share
        ]
        if not telling or len(first_copies(telling)[0]) < FEWEST_PATTERNS:
            plain = max(plain, LEAST_WEIGHT)
    parts = []
    for group, (placed, share) in zip(groups, shared, strict=True):
        weight = max(plain, _label_weight(discrete[:, group], context.labels))
        if len(group) == 1:
            parts.append(sp.csr_array([[max(weight, min(1, share / FULL_SHARE))]]))
        else:
            whole = [weight * sp.eye_array(len(group))] if weight else []
            parts.append(sp.hstack([sp.csr_array(placed * (1 - weight)), *whole]))
    loadings = sp.block_diag(parts, format="csr")[np.argsort(np.concatenate(groups))]
    return sp.csr_array(loadings * unit, dtype=np.float32)


def _nested(covariance: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """For each pair of categories, whether one fixes the other, as a town does its country.

    What such a pair shares is one fact, written twice. Columns of owner -1 are no category's.
    """
    members = np.arange(owners.max() + 1)[:, None] == owners
    fixes, variances = np.eye(len(members), dtype=bool), members @ covariance.diagonal()
    for at, own in enumerate(members):
        links = covariance[own]
        slopes = np.linalg.lstsq(links[:, own], links, 1e-6)[0]
        fixes[at] |= members @ (links * slopes).sum(axis=0) > FIXED * variances
    return fixes | fixes.T


def _reduced(numbers: Matrix | None, n: int) -> tuple[np.ndarray, float]:
    """At most a few dozen columns for the numbers, in units of a typical one; and that unit."""
    if numbers is None:
        return np.zeros((n, 0)), 1.0
    means = numbers.mean(axis=0)
    unit = min(1.0, float(((numbers * numbers).mean(axis=0) - means**2).mean().clip(0)) ** 0.5) or 1
    if numbers.shape[1] > 2 * SHARING_AXES:
        numbers = numbers @ principal_axes(numbers, 2 * SHARING_AXES)[1]
    return dense(numbers) / unit, unit


def _commonest(category: Matrix, count: int) -> np.ndarray:
    return dense(category[:, np.argsort(-abs(category).sum(axis=0), kind="stable")[:count]])


def _shared(category: Matrix, rest: np.ndarray) -> tuple[np.ndarray, float]:
    """Loadings that place a category's levels by `rest`, and its largest share beyond chance."""
    n, width = category.shape
    nothing = np.zeros((width, 1)), 0.0
    if not rest.shape[1]:
        return nothing
    # Ten rows an axis keep chance correlations well below 1.
    centre, axes, variances = principal_axes(rest, int(np.clip(n // 10, 1, 2 * SHARING_AXES)))
    if not variances.all():
        return nothing
    white = (rest - centre) @ axes / np.sqrt(variances)
    slopes, levels = _regression(category, white)
    fitted = category @ slopes
    squares, directions = np.linalg.eigh(np.atleast_2d(np.cov(fitted.T, bias=True)))
    chance = _chance(n, levels, len(variances))
    shares = ((squares - chance) / (1 - chance)).clip(0, 1) if chance < 1 else 0 * squares
    if not shares.any():
        return nothing
    # Each direction counts by its share, and by how much of the rest's variance lies along it.
    weights = (shares / FULL_SHARE).clip(max=1)
    back = (directions * weights / np.sqrt(squares.clip(1e-12))) @ directions.T * np.sqrt(variances)
    _, turn, spreads = principal_axes(fitted @ back, int(np.count_nonzero(shares)))
    loadings = slopes @ back @ turn / np.sqrt(spreads[0] or 1)
    widest = np.ptp(category @ loadings, axis=0).max()
    return loadings * weights.max() / max(1, widest / WIDEST), float(shares.max())


def _regression(category: Matrix, targets: np.ndarray) -> tuple[np.ndarray, int]:
    """Least-squares slopes of centred targets on a category's columns, and its free levels."""
    if sp.issparse(category):
        # Sparse indicators are not centred, so no two of them overlap.
        sizes = (category * category).sum(axis=0)
        return category.T @ targets / sizes.clip(1e-12)[:, None], int(np.count_nonzero(sizes)) - 1
    slopes, _, rank, _ = np.linalg.lstsq(category - category.mean(axis=0), targets, 1e-4)
    return slopes, int(rank)


def _chance(n: int, first: int, second: int) -> float:
    """The largest squared canonical correlation that unrelated sets of columns reach (Wachter)."""
    if first + second >= n - 1:
        return 1.0
    a, b = max(first, 0) / n, second / n
    edge = np.sqrt(a * (1 - b)) + np.sqrt(b * (1 - a))
    return float(edge + MARGIN * np.sqrt((1 - a) * (1 - b) / n)) ** 2


def _leading_share(points: np.ndarray) -> float:
    """The share of the first axis's variance that lies beyond chance (Marchenko and Pastur)."""
    n, d = points.shape
    if d < 2 or not (top := principal_axes(points, 1)[2][0]):
        return 0.0
    edge = points.var(axis=0).mean() * (1 + (np.sqrt(d) + MARGIN) / np.sqrt(n)) ** 2
    return float(1 - edge / top)


def _grouped_share(points: np.ndarray) -> float:
    """How far a few bells of one shape, found by k-means, fit the leading axes better than one.

    The gain in log-likelihood is at most 0 for a bell or a flat distribution.
    """
    from scipy.cluster.vq import kmeans, vq  # slow to import, on every Dask worker

    points = spaced_rows(points, GROUPING_ROWS)
    if not points.shape[1] or not np.ptp(points):
        return 0.0
    centre, axes, _ = principal_axes(points, GROUPING_AXES)
    points, gains = (points - centre) @ axes, [0.0]
    n, d = points.shape
    for k in range(2, min(GROUPING_AXES + 1, len(np.unique(points, axis=0)) // 2) + 1):
        centres = kmeans(points, k, 3, rng=0)[0]
        labels = vq(points, centres)[0]
        left, shares = points - centres[labels], np.bincount(labels) / n
        shrinkage = np.linalg.slogdet(points.T @ points)[1] - np.linalg.slogdet(left.T @ left)[1]
        gains.append(shrinkage / 2 - entr(shares).sum() - k * d * np.log(n) / (2 * n))
    return float(max(gains)) * FULL_SHARE / CLEAR_GROUPS


def _label_weight(category: Matrix, labels: np.ndarray | None) -> float:
    """A category that tells the known classes counts, even if nothing else does."""
    if labels is None or len(classes := np.unique(labels[labels >= 0])) < 2:
        return 0.0
    marks = (labels[labels >= 0, None] == classes).astype(float)
    return min(1.0, _shared(category[labels >= 0], marks)[1] / FULL_SHARE)
