"""From views to one graph, and every sample's place in it. Nothing here knows of groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from viewknit.graph.laplacian import scaled
from viewknit.graph.weights import from_lists, fuse, gaussian_weights, symmetric
from viewknit.neighbors import Neighbors, nearest_neighbors
from viewknit.runtime import InputError, saved
from viewknit.runtime.progress import announce
from viewknit.solvers.batches import BATCH_ROWS
from viewknit.solvers.fused.graphs import NEIGHBORS, Graphs, fuse_graphs, unit_degree
from viewknit.solvers.fused.ordinary import Ordinary, fit_ordinary
from viewknit.solvers.fused.place import SAME_POINT, Landmarks, Placement
from viewknit.solvers.fused.rare import rare_rows
from viewknit.solvers.fused.sets import tight_sets
from viewknit.solvers.fused.space import fit_space
from viewknit.solvers.fused.tables import Coordinates
from viewknit.solvers.landmarks import VOTERS, choose_landmarks, distinct_rows
from viewknit.views.schema import Samples
from viewknit.views.selection import first_of_each


@dataclass(frozen=True)
class Settings:
    """`view_weights` is NaN, and `kinds` None, for each view that is left to the data."""

    kinds: Sequence[str | None]
    view_weights: np.ndarray
    n_neighbors: int
    n_landmarks: int
    seed: int


@saved
@dataclass(frozen=True)
class Fusion:
    """The landmarks, their graphs and reliabilities, and all samples' places and networks.

    If the landmarks come in tight `sets`, `ordinary_set` tells what a new one is like.
    """

    landmarks: Landmarks
    reliabilities: list[np.ndarray]
    graphs: Graphs
    placement: Placement
    networks: list[sp.csr_array]
    agreement: np.ndarray
    sets: np.ndarray | None = None
    ordinary_set: Ordinary | None = None

    def __len__(self) -> int:
        return len(self.placement.twin)

    @property
    def views(self) -> list[Coordinates]:
        """The landmarks in each view."""
        return list(map(Coordinates, self.landmarks.points, self.reliabilities))

    @property
    def solves_all(self) -> bool:
        return len(self.landmarks.rows) == self.placement.placed.sum()

    @property
    def thins_networks(self) -> bool:
        """Whether the landmarks' graphs lack the edges to samples that are not landmarks."""
        return bool(self.networks) and (self.placement.twin < 0)[self.placement.placed].any()

    def links(self) -> sp.csr_array:
        """The networks' part in the fused graph, over all samples."""
        weights = self.placement.view_weights[:, -len(self.networks) :].T
        parts = [scaled(unit_degree(g), w) for g, w in zip(self.networks, weights, strict=True)]
        return symmetric(fuse(parts, np.ones(len(parts))))


def fuse_views(samples: Samples, settings: Settings, labels: np.ndarray | None = None) -> Fusion:
    """Choose landmarks, learn the joint space and the graph from them, and place all samples.

    `labels` are known classes, or -1. Each class brings its labelled samples to the landmarks.

    Raises
    ------
    InputError
        If no sample has a usable view.
    """
    rows = choose_landmarks(samples.present, settings.n_landmarks, settings.seed, labels)
    if samples.batch is not None and len(rows) < len(samples):
        order = np.random.default_rng(settings.seed).permutation(len(samples))
        rows = np.union1d(rows, first_of_each(order, samples.batch.codes, BATCH_ROWS))
    fusion = _fuse(samples, rows, settings, labels)
    # Averaging along a network or over positions leaves isolated handfuls everywhere.
    averaged = bool(samples.graphs) or samples.positions is not None
    if (
        not averaged
        and len(rows) < len(samples)
        and len(rare := rare_rows(fusion.placement, fusion.landmarks.rows))
    ):
        # The choice of genes and axes must see a rare group too, so all is learned again.
        fusion = _fuse(samples, np.union1d(rows, rare), settings, labels)
    return replace(
        fusion,
        landmarks=replace(fusion.landmarks, ordinary=_ordinary(fusion, samples, None)),
        ordinary_set=None if fusion.sets is None else _ordinary(fusion, samples, fusion.sets),
    )


def _ordinary(fusion: Fusion, samples: Samples, sets: np.ndarray | None) -> Ordinary:
    landmarks, views, joint = fusion.landmarks, fusion.views, fusion.graphs.joint
    rows, distance = landmarks.rows, fusion.placement.distance[landmarks.rows]
    return fit_ordinary(
        landmarks.space, views, landmarks.embedding, joint, distance, samples.features, rows, sets
    )


def _fuse(
    samples: Samples, chosen: np.ndarray, settings: Settings, labels: np.ndarray | None
) -> Fusion:
    k, seed = settings.n_neighbors, settings.seed
    space, views, agreement, everyone, searched = fit_space(
        samples, chosen, settings.kinds, settings.view_weights, seed, labels, k
    )
    usable = np.flatnonzero(space.shares(views).any(axis=1))
    if not len(usable):
        raise InputError("no sample has a value other than 0, or an edge, in a view that counts")
    # Rounding hides the last digits, in which a product may differ between equal rows.
    distinct, twins = distinct_rows([view.points[usable].round(4) for view in views], NEIGHBORS)
    rows, views = chosen[usable[distinct]], [view.take(usable[distinct]) for view in views]
    embedding = space.embed(space.joined(views))
    landmarks = Landmarks(space, rows, embedding, [view.points for view in views])

    announce("finding neighbours")
    networks = [graph[rows][:, rows] for graph in samples.graphs]
    indices, distances = nearest_neighbors(embedding, max(k, VOTERS))
    weights = gaussian_weights(distances[:, :k]) ** space.sphere.sharpness
    joint = symmetric(from_lists(indices[:, :k], weights))
    # Each landmark is its own nearest, as it would be if it were placed as a new sample.
    found = Neighbors(
        np.column_stack([np.arange(len(rows), dtype=np.int32), indices[:, :VOTERS]]),
        np.column_stack([np.zeros(len(rows), np.float32), distances[:, :VOTERS]]),
    )
    own = landmarks.tie(views, networks, embedding, found)
    searched = searched if len(rows) == len(chosen) else {}
    graphs = fuse_graphs(space, joint, views, networks, own.view_weights, k, seed, searched)
    placement = own[twins] if len(usable) == len(samples) else landmarks.place(samples, everyone)
    twin = placement.twin.copy()
    twin[chosen[usable]] = twins
    reliabilities = [view.reliability for view in views]
    placement = replace(placement, twin=twin)
    # Averaging over positions makes sets of its own.
    sets = None if space.surroundings else tight_sets(Neighbors(indices, distances), SAME_POINT)
    return Fusion(landmarks, reliabilities, graphs, placement, [*samples.graphs], agreement, sets)
