"""From what each sample holds to what lies around it, so that clusters are regions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from viewknit.graph.autocorrelation import SharedAxes, shared_axes
from viewknit.graph.propagation import threaded_product
from viewknit.graph.weights import edge_distances, from_lists, gaussian_weights, unit_sums
from viewknit.runtime import saved
from viewknit.runtime.threads import thread_count
from viewknit.solvers.fused.networks import AXIS_ROWS
from viewknit.solvers.fused.sphere import Sphere
from viewknit.solvers.fused.tables import Coordinates, Tables, on_sphere
from viewknit.solvers.fused.view_weights import SIGNIFICANCE
from viewknit.views.blocks import spaced_rows
from viewknit.views.matrices import squared_norms
from viewknit.views.schema import Samples

# Two rings of a hexagonal grid. A small section gets fewer, so that it still holds several regions.
AROUND = 18
FEWEST_AROUND = 4
# The rounds of averaging: more as a sample's own values say less about its region.
ROUNDS = (2, 8)
# A sample is described at these multiples of the rounds. The wider average is the steadier, and the
# difference between the two undoes some of its blur.
SCALES = [1, 3]
# An axis with less than this share of the best one's autocorrelation adds only averaged noise.
FAINTEST_AXIS = 0.1
# On a sphere this high, rows keep their lengths: an average of samples lies between them.
FLAT = 100.0


def nearest_in_section(positions: np.ndarray, batch: pd.Categorical | None, k: int) -> np.ndarray:
    """Each sample itself, then its `k` nearest in its batch; itself again where those run out."""
    everyone = np.arange(len(positions), dtype=np.int32)
    lists = np.repeat(everyone[:, None], k + 1, axis=1)
    sections = np.where(np.isfinite(positions).all(axis=1), 0 if batch is None else batch.codes, -1)
    for section, rows in pd.Series(everyone).groupby(sections).indices.items():
        if section >= 0 and len(rows) > 1:
            # In the order of their coordinates, ties on a grid do not depend on the rows' order.
            rows = rows[np.lexsort(positions[rows].T)]
            tree, count = KDTree(positions[rows]), min(k + 1, len(rows))
            found = rows[tree.query(tree.data, count, workers=thread_count())[1]]
            # Samples at one position tie, so a sample need not be first in its own list.
            lists[rows, :count] = np.where(found == rows[:, None], found[:, :1], found)
    lists[:, 0] = everyone
    return lists


@saved
@dataclass(frozen=True)
class Surroundings:
    """Each table is averaged over a sample's `k` nearest, for its own number of `rounds`.

    Its coordinates are the averages after each multiple of those in `scales`, side by side.
    `varied` says whether any table varies over the positions by more than chance.
    """

    k: int
    rounds: list[int]
    varied: bool
    scales: list[int] = field(default_factory=lambda: [1])

    def __call__(
        self, views: Sequence[Coordinates], samples: Samples, lists: np.ndarray | None = None
    ) -> list[Coordinates]:
        if lists is None:
            lists = nearest_in_section(np.asarray(samples.positions), samples.batch, self.k)
        pairs = zip(views, np.outer(self.rounds, self.scales), strict=True)
        return [_averaged(view, lists, rounds) for view, rounds in pairs]


def _averaged(view: Coordinates, lists: np.ndarray, rounds: np.ndarray) -> Coordinates:
    """After the first round, neighbours with unlike surroundings count less, to keep borders."""
    weights = view.reliability[lists]
    reliability = weights.max(axis=1)
    points = threaded_product(from_lists(lists, unit_sums(weights)))(view.points)
    weights = gaussian_weights(edge_distances(points, lists)) * reliability[lists]
    average = threaded_product(from_lists(lists, unit_sums(weights * reliability[:, None])))
    kept = []
    for more in np.diff(rounds, prepend=1):
        for _ in range(more):
            points = average(points)
        kept.append(points / len(rounds) ** 0.5)
    return Coordinates(np.hstack(kept), reliability)


def _flat(axes: np.ndarray) -> Sphere:
    """The linear map by `axes`."""
    centre, offset = (np.zeros(width, np.float32) for width in axes.shape)
    return Sphere(centre, axes.astype(np.float32), FLAT, offset, FLAT)


def _spatial_axes(view: Coordinates, lists: np.ndarray) -> SharedAxes:
    """The axes on which neighbours agree beyond chance; at least one."""
    rows = spaced_rows(np.arange(len(lists)), AXIS_ROWS, view.present)
    others = view.present[lists[rows]] & (lists[rows] != rows[:, None])
    found = shared_axes(view.points, from_lists(lists[rows], others * 1.0, len(lists)), rows)
    # Chance spreads the values evenly about 0, so the lowest shows how far it reaches.
    kept = found.moran > max(-found.moran.min(), FAINTEST_AXIS * found.moran.max())
    kept[0] = True
    return SharedAxes(found.axes[:, kept], *(values[kept].clip(0) for values in found[1:]))


def fit_regions(
    samples: Samples, tables: Tables
) -> tuple[Tables, Surroundings, list[Coordinates], np.ndarray]:
    """Learn what varies over the positions in each table.

    Returns
    -------
    The tables' maps to those axes, the way to average them, all samples' averages, and the share
    of each table's variance that neighbours have in common.
    """
    n_sections = 1 if samples.batch is None else len(samples.batch.categories)
    k = int(np.clip(np.sqrt(len(samples) / n_sections) / 2, FEWEST_AROUND, AROUND))
    lists = nearest_in_section(np.asarray(samples.positions), samples.batch, k)
    plain = [replace(how, sphere=_flat(np.eye(len(how.sphere.centre)))) for how in tables.maps]
    maps, views, rounds, shares = [], [], [], []
    varied = False
    for how, view in zip(plain, replace(tables, maps=plain).place_all(samples), strict=True):
        axes, covariances, moran = _spatial_axes(view, lists)
        # By chance, the best of d axes has about √(2d) standard errors of autocorrelation.
        error = np.sqrt(2 / (k * np.clip(view.present.sum(), 1, AXIS_ROWS)))
        varied |= bool(moran.max() > (np.sqrt(2 * len(axes)) + SIGNIFICANCE) * error)
        total = covariances.sum()
        size = squared_norms(view.points).sum() / max(1, view.present.sum()) + 1e-30
        # Noise falls about as the rounds rise, so these leave it at one ratio to the signal.
        rounds.append(round(np.clip(total / (covariances @ moran + 1e-30) - 1, *ROUNDS)))
        shares.append(total / size)
        gain = max(total, size / len(lists)) ** -0.5
        maps.append(replace(how, sphere=_flat(axes * gain)))
        views.append(on_sphere(_flat(axes * gain), view))
    surroundings = Surroundings(k, rounds, varied, SCALES)
    averaged = surroundings(views, samples, lists)
    return replace(tables, maps=maps), surroundings, averaged, np.array(shares)
