"""What an ordinary new sample looks like, so that one unlike the landmarks can be told.

A sample gives three signs: its distance from the landmarks, what the tables' axes leave of it, and
its distance from the tables' centres. The last two are read before clipping and unit rows, after
which noise looks like any sample. Each is compared with that of the landmarks around it, so a
diffuse or rare group does not take all the false alarms. The strongest sign is then ranked among
those of the landmarks, each treated as new: conformal prediction.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from viewknit.graph.laplacian import transitions
from viewknit.neighbors import Neighbors, build_index
from viewknit.runtime import saved
from viewknit.runtime.threads import thread_map
from viewknit.solvers.fused.space import Space
from viewknit.solvers.fused.tables import Coordinates
from viewknit.solvers.landmarks import VOTERS, voting_edges
from viewknit.views import Matrix
from viewknit.views.blocks import take_rows
from viewknit.views.matrices import squared_norms
from viewknit.views.prepare import Preparation
from viewknit.views.selection import first_of_each

# So many landmarks stand for ordinary samples: enough that most groups have some.
PROBES = 2000
# Squared lengths below this share of the usual count alike, since their logarithms are noise.
FLOOR = 0.1
# A distance is set against this power of the neighbours' own. At 1, outliers excuse each other.
LOCALITY = 0.5
# The least standard deviation of each sign. A new batch or a missing gene moves the tables' two a
# little in every sample, and that is not novelty.
LEAST_SPREADS = (0.05, 0.25, 0.25)
MAD_TO_SD = 1.4826
# Beyond the highest ordinary score, chance falls e times in so many standard deviations.
TAIL = 0.5
# The axes may take this share of the samples' degrees of freedom, and the rest show the noise.
MOST_FITTED = 2 / 3
# Even axes of pure noise catch this much of a new sample, and unit rows bring that to full length.
LEAST_CAUGHT = 0.2
# Many new samples show detail that few landmarks missed, and the nearest of those reach into other
# groups. With this few, a shift as large as their spacing is ordinary.
COARSE_ROWS = 15


@saved
@dataclass(frozen=True)
class Ordinary:
    """Each landmark's usual log `distances`, and log `sizes` in each table, two by two.

    `centres` and `spreads` standardise the signs. `scores` are ordinary samples', in order.
    Many ordinary samples look shifted from few landmarks, by `coarseness` times their spacing.
    """

    floor: float
    distances: np.ndarray
    sizes: np.ndarray
    centres: np.ndarray
    spreads: np.ndarray
    scores: np.ndarray
    coarseness: float = 0.0

    def remoteness(self, distance: np.ndarray, edges: sp.csr_array) -> np.ndarray:
        """The first sign, in standard deviations, from a placement's `distance` and `edges`."""
        sign = np.log(distance + self.floor) - LOCALITY * (edges @ self.distances)
        return (sign - self.centres[0]) / self.spreads[0]

    def signs(
        self, distance: np.ndarray, edges: sp.csr_array, sizes: np.ndarray, shares: np.ndarray
    ) -> np.ndarray:
        """All three, in standard deviations. `shares` are the views' weights for each sample."""
        excess = (sizes - edges @ self.sizes).reshape(len(sizes), -1, 2)
        tables = np.einsum("itk,it->ik", excess, shares[:, : excess.shape[1]])
        tables = (tables - self.centres[1:]) / self.spreads[1:]
        return np.column_stack([self.remoteness(distance, edges), tables])


def chance(scores: np.ndarray, ordinary: np.ndarray) -> np.ndarray:
    """How likely one more of the `ordinary` scores, which are in order, is to be at least each."""
    n = len(ordinary)
    beyond = np.exp(-(scores - ordinary[-1]).clip(0) / TAIL)
    return (n + 1 - np.searchsorted(ordinary, scores)) / (n + 1) * beyond


def _log_sizes(preparation: Preparation, points: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    # A residual that is small beside the noise within the axes is mostly chance.
    floor = FLOOR + preparation.variances[-1] * len(preparation.variances) / 2
    return np.log(np.column_stack([residuals, residuals + squared_norms(points)]) + floor)


def sizes_of(space: Space, tables: Sequence[Matrix], shares: np.ndarray) -> np.ndarray:
    """For each table, the logarithms of each row's squared residual and length."""
    sizes = np.zeros((len(shares), 2 * len(tables)))
    for v, (how, table) in enumerate(zip(space.tables, tables, strict=True)):
        parts = how.preparation.unclipped(table, shares[:, v] > 0)
        sizes[:, 2 * v : 2 * v + 2] = _log_sizes(how.preparation, *parts)
    return sizes


def _shrinkage(variances: np.ndarray, residual: float, n: int) -> np.ndarray:
    """A new sample's coordinate on each axis, over that of the `n` that the axes came from.

    Axes lean towards their own samples. If an axis holds the variance ℓ over noise of σ², they
    show λ = ℓ + ℓ g / (ℓ − σ²), with g = residual / n, and new samples shrink by ℓ / λ (Lee, Zou
    and Wright, 2010). The last axis is taken for the edge of the noise, (σ + √g)².
    """
    # The axes take up as many of the samples' degrees of freedom, and their part of the residual.
    # Among few samples they would leave none to judge by, so the last ones count as residual.
    kept = min(len(variances), max(1, int(MOST_FITTED * n)))
    g = (residual + variances[kept:].sum()) * n / max(n - kept, 1) ** 2
    noise = max(np.sqrt(variances[kept - 1]) - np.sqrt(g), 0) ** 2
    middle = (variances + noise - g) / 2
    true = middle + np.sqrt((middle**2 - variances * noise).clip(0))
    return (true / (variances + 1e-30)).clip(LEAST_CAUGHT, 1).astype(np.float32)


def fit_ordinary(
    space: Space,
    views: Sequence[Coordinates],
    embedding: np.ndarray,
    joint: sp.csr_array,
    distance: np.ndarray,
    tables: Sequence[Matrix],
    rows: np.ndarray,
    sets: np.ndarray | None,
) -> Ordinary:
    """Score some landmarks as if they were new.

    Parameters
    ----------
    space : Space
    views, embedding, joint, distance
        The landmarks' coordinates, their graph, and their mean squared distance to neighbours.
    tables : sequence of matrices
        The tables of all samples, of which the landmarks are `rows`.
    sets : ndarray of shape (n_landmarks,) or None
        Each landmark's set of replicates, all of which count as new with it.
    """
    n, replicates = len(rows), sets is not None
    sets = np.arange(n) if sets is None else sets
    probes = np.sort(np.random.default_rng(0).permutation(n)[:PROBES])
    moved = [view.take(probes) for view in views]
    shares, average = space.shares(moved), transitions(joint)
    sizes, usual = np.zeros((len(probes), 2 * len(tables))), np.zeros((n, 2 * len(tables)))

    def as_new(v: int) -> None:
        how, has, pair = space.tables[v], shares[:, v] > 0, slice(2 * v, 2 * v + 2)
        points, residuals = how.preparation.unclipped(take_rows(tables[v], rows[probes]), has)
        residual, count = float(np.median(residuals[has])), len(np.unique(sets[views[v].present]))
        shrunk = points * _shrinkage(how.preparation.variances, residual, count)
        residuals = residuals + squared_norms(points) - squared_norms(shrunk)
        sizes[:, pair] = _log_sizes(how.preparation, shrunk, residuals.clip(0))
        usual[:, pair] = _filled(average, probes[has], sizes[has, pair])
        # As a difference, which keeps the batches' correction. An average hardly feels one sample.
        if not space.surroundings:
            moved[v].points[:] += how.sphere(shrunk, has) - how.sphere(points, has)

    thread_map(as_new, np.flatnonzero(shares[:, : len(tables)].any(axis=0)).tolist())
    found = _nearest_others(embedding, space.embed(space.joined(moved)), probes, sets)
    edges = voting_edges(found, np.ones(len(probes), bool), n)
    if replicates:
        distance = _filled(average, probes, found.distances.mean(axis=1, keepdims=True))[:, 0]
    floor = FLOOR * float(distance.mean()) + 1e-12
    logs, usual = np.log(distance + floor).astype(np.float32), usual.astype(np.float32)
    raw = Ordinary(floor, logs, usual, np.zeros(3), np.ones(3), np.zeros(0))
    signs = raw.signs(found.distances.mean(axis=1), edges, sizes, shares)
    centres = np.median(signs, axis=0)
    spreads = np.maximum(MAD_TO_SD * np.median(abs(signs - centres), axis=0), LEAST_SPREADS)
    if space.surroundings:
        # Landmarks are near those whose surroundings they share, as no new section will be.
        spreads[0] = np.inf
    scores = np.sort(((signs - centres) / spreads).max(axis=1))
    return Ordinary(floor, logs, usual, centres, spreads, scores, COARSE_ROWS / (sets.max() + 1))


def _nearest_others(
    embedding: np.ndarray, queries: np.ndarray, own: np.ndarray, sets: np.ndarray
) -> Neighbors:
    """Each query's nearest in `embedding`, but for the set of its `own` row unless that is all."""
    # No more of a set could vote, and so a short search gets past the own one.
    rows = first_of_each(np.arange(len(sets)), sets, VOTERS)
    most = np.bincount(sets[rows]).max()
    indices, distances = build_index(embedding[rows], len(queries)).query(
        queries, min(VOTERS + most, len(rows))
    )
    order = np.argsort(sets[rows[indices]] == sets[own, None], axis=1, kind="stable")
    kept = order[:, : max(1, order.shape[1] - most)]
    return Neighbors(*(np.take_along_axis(part, kept, 1) for part in (rows[indices], distances)))


def _filled(average: sp.csr_array, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`values` at `rows`. Other nodes get the mean of those two steps away, or else the median."""
    sums = np.zeros((average.shape[0], values.shape[1] + 1))
    sums[rows] = np.column_stack([values, np.ones(len(rows))])
    sums = average @ (average @ sums) + 1e-9 * np.r_[np.median(values, axis=0), 1]
    filled = sums[:, :-1] / sums[:, -1:]
    filled[rows] = values
    return filled
