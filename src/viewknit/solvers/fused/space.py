"""The joint space of all views: learning it from the landmarks, and carrying any samples there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from viewknit.graph.weights import unit_sums
from viewknit.neighbors import Neighbors
from viewknit.runtime import saved
from viewknit.runtime.progress import announce
from viewknit.solvers.batches import Correction
from viewknit.solvers.fused.completion import completed, covariance_of
from viewknit.solvers.fused.networks import (
    NetworkMap,
    map_of_communities,
    map_of_tables,
    map_of_unlike,
)
from viewknit.solvers.fused.regions import Surroundings, fit_regions
from viewknit.solvers.fused.sphere import Sphere, fit_sphere
from viewknit.solvers.fused.tables import (
    DIMENSIONS,
    Coordinates,
    TableMap,
    Tables,
    fit_tables,
)
from viewknit.solvers.fused.view_weights import LEAST_WEIGHT, NEGLIGIBLE, Weighing, with_fixed
from viewknit.views.blocks import take_rows
from viewknit.views.matrices import squared_norms
from viewknit.views.schema import Samples


@saved
@dataclass(frozen=True)
class Space:
    """`covariance` is that of all views' coordinates, and predicts a view that a sample lacks."""

    tables: list[TableMap]
    networks: list[NetworkMap]
    weights: np.ndarray
    covariance: np.ndarray
    sphere: Sphere
    correction: Correction | None = None
    surroundings: Surroundings | None = None

    @property
    def to_tables(self) -> Tables:
        return Tables(self.tables, self.correction)

    def place_together(self, samples: Samples, tables: Tables) -> list[Coordinates]:
        """All `samples` in the last views: those that cannot be taken a block at a time.

        These are the networks, and with positions the tables too.
        """
        spreads = (samples.known < 0).any() and any(how.from_tables for how in self.networks)
        views = tables.place_all(samples) if spreads or self.surroundings else []
        if self.surroundings:
            views = self.surroundings(views, samples)
        start = _side_by_side(views, self.weights) if spreads else None
        pairs = zip(self.networks, samples.graphs, strict=True)
        return views + [how(graph, samples.known, start) for how, graph in pairs]

    def shares(self, views: Sequence[Coordinates]) -> np.ndarray:
        """Each view's weight for each sample. A row sums to 1, or to 0 if it has no usable view."""
        return unit_sums(np.column_stack([view.reliability for view in views]) * self.weights)

    def joined(self, views: Sequence[Coordinates]) -> np.ndarray:
        """The views side by side, each times the root of its weight."""
        return _joined(views, self.covariance, self.weights)

    def embed(self, joined: np.ndarray) -> np.ndarray:
        return self.sphere(joined, squared_norms(joined) > 0)


class Learned(NamedTuple):
    """`views` are the landmarks' coordinates, and `everyone` all samples' if they were needed.

    `neighbors` are the landmarks' nearest in each table, if those were found along the way.
    """

    space: Space
    views: list[Coordinates]
    agreement: np.ndarray
    everyone: list[Coordinates] | None
    neighbors: dict[int, Neighbors]


def _side_by_side(views: Sequence[Coordinates], weights: np.ndarray) -> np.ndarray:
    pairs = zip(views, weights, strict=False)
    return np.hstack([view.points * float(weight) ** 0.5 for view, weight in pairs])


def _joined(
    views: Sequence[Coordinates], covariance: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    points = completed(views, covariance)
    points *= np.repeat(np.sqrt(weights, dtype=np.float32), [v.points.shape[1] for v in views])
    return points


def fit_space(
    samples: Samples,
    landmarks: np.ndarray,
    kinds: Sequence[str | None],
    fixed_weights: np.ndarray,
    seed: int,
    labels: np.ndarray | None = None,
    k: int = 0,
) -> Learned:
    """Prepare the tables, weigh the views and join them.

    Parameters
    ----------
    samples : Samples
    landmarks : ndarray
        The rows to learn from, in order.
    kinds : sequence
        Each table's kind, or None to go by its description.
    fixed_weights : ndarray of shape (n_views,)
        NaN for each view whose weight is to be learned.
    seed : int
    labels : ndarray of shape (n_samples,), optional
        Known classes, or -1. They only decide what a column of categories is worth.
    k : int
        How many neighbours will be wanted in each table.
    """
    announce("preparing views")
    whole = len(landmarks) == len(samples)
    tables = [take_rows(table, slice(None) if whole else landmarks) for table in samples.features]
    to_tables, views = fit_tables(samples, landmarks, tables, kinds, seed, labels)
    maps, rows = to_tables.maps, np.arange(len(landmarks))
    if samples.graphs and not whole:
        # A network's neighbours may be any samples, so all of them need coordinates.
        views, rows = to_tables.place_all(samples) if maps else [], landmarks

    announce("weighing views")
    weighing = Weighing(views, rows, tables, maps, samples, seed, k)
    weights, agreement = weighing.weights()
    surroundings = None
    if samples.positions is not None:
        announce("averaging over positions")
        to_tables, surroundings, views, spatial = fit_regions(samples, to_tables)
        # What a table says of regions is what neighbours have in common, whatever it says of types.
        spatial = np.maximum(spatial, LEAST_WEIGHT * spatial.max()) + 1e-30
        weights[: len(maps)] = weights[: len(maps)].sum() * spatial / spatial.sum()
        maps, rows = to_tables.maps, landmarks
    weights = with_fixed(weights, fixed_weights)
    networks = _fit_networks(weighing, views, weights, agreement)
    pairs = zip(networks, samples.graphs, strict=True)
    views = [*views, *(how(graph, samples.known, None) for how, graph in pairs)]
    everyone, views = views if rows is landmarks else None, [view.take(rows) for view in views]
    covariance = covariance_of(views)
    # Shapes stay shapes when they are joined.
    heights = [how.sphere.height for how in maps] + [how.sphere.height for how in networks]
    height = float(np.min(heights, where=weights >= min(weights.max(), NEGLIGIBLE), initial=np.inf))
    sphere = fit_sphere(_joined(views, covariance, weights), DIMENSIONS, least=height)
    space = Space(maps, networks, weights, covariance, sphere, to_tables.correction, surroundings)
    reusable = len(weighing.chosen) == len(landmarks) and not surroundings
    return Learned(space, views, agreement, everyone, weighing.found if reusable else {})


def _fit_networks(
    weighing: Weighing, tables: Sequence[Coordinates], weights: np.ndarray, agreement: np.ndarray
) -> list[NetworkMap]:
    """A network that agrees with the `tables` gets their coordinates, spread along it."""
    maps, own = [], weights[: len(tables)]
    for at, graph in enumerate(weighing.networks):
        if weighing.unlike[at]:
            maps.append(map_of_unlike(graph, _side_by_side(tables, weights)))
        elif agreement[len(tables) + at, : len(tables)] @ own:
            doubt = (1 - weighing.clarity) @ own / own.sum()
            # If the edges alone show no communities, a noisy table is still the better guide.
            doubt = doubt if doubt and weighing.structure(len(tables) + at) else 0
            maps.append(map_of_tables(graph, _side_by_side(tables, weights), doubt))
        else:
            maps.append(map_of_communities(graph, weighing.communities(at).points))
    return maps
