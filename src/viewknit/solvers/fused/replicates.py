"""Tight sets as replicates: when they are such, and the fusion in which each is one sample.

A replicate's neighbours are its own set. So the graph says little of which sets belong together,
a hidden label is given away by its replicates, and every new set looks far from all others.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from viewknit.graph.components import effective_count, indicators
from viewknit.graph.weights import neighbor_graph
from viewknit.solvers.fused.fusion import Fusion
from viewknit.solvers.fused.graphs import Graphs, fuse_graphs
from viewknit.solvers.fused.place import Landmarks
from viewknit.solvers.fused.tables import Coordinates

# Tight sets are taken for replicates if there are at least this many to a group.
SETS_PER_GROUP = 3
# Among few sets, a full list of neighbours would reach into every group.
SETS_PER_NEIGHBOR = 5
# Replicates share their class if this much of their labels is the commonest in its set.
SAME_LABEL = 0.8


def has_replicates(fusion: Fusion, n_groups: float) -> bool:
    """Whether each of so many groups must hold several sets. Else the sets may be the groups."""
    return fusion.sets is not None and effective_count(fusion.sets) >= SETS_PER_GROUP * n_groups


def _tally(fusion: Fusion, sets: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The labels of each class in each set that has any."""
    tally = indicators(sets).T @ indicators(codes[fusion.landmarks.rows], codes.max() + 1)
    return tally[tally.sum(axis=1) > 0].toarray()


def has_labelled_replicates(fusion: Fusion, codes: np.ndarray) -> bool:
    """Whether the labels show that classes span sets. Else other sets may be other classes."""
    if fusion.sets is None or not has_replicates(fusion, codes.max() + 1):
        return False
    return len(_tally(fusion, fusion.sets, codes)) >= 2 * (codes.max() + 1)


def share_labels(fusion: Fusion, sets: np.ndarray, codes: np.ndarray) -> bool:
    """False if the labels tell a set's members apart, as before and after a treatment."""
    tally = _tally(fusion, sets, codes)
    tally = tally[tally.sum(axis=1) > 1]
    return bool(tally.max(axis=1).sum() >= SAME_LABEL * tally.sum())


def fuse_sets(
    fusion: Fusion, sets: np.ndarray, seed: int
) -> tuple[list[Coordinates], np.ndarray, Graphs]:
    """The coordinates, embedding and graphs of the centres of the landmarks' `sets`."""
    space, rows, members = fusion.landmarks.space, fusion.landmarks.rows, indicators(sets).T
    k = min(fusion.graphs.k, members.shape[0] // SETS_PER_NEIGHBOR)

    def centres(view: Coordinates) -> Coordinates:
        held = (members @ view.present).clip(1)
        return Coordinates(members @ view.points / held[:, None], members @ view.reliability / held)

    views = list(map(centres, fusion.views))
    embedding = space.embed(space.joined(views))
    networks = [members @ graph[rows][:, rows] @ members.T for graph in fusion.networks]
    joint = neighbor_graph(embedding, k, sharpness=space.sphere.sharpness)
    graphs = fuse_graphs(space, joint, views, networks, space.shares(views), k, seed, {})
    return views, embedding, graphs


def collapsed(fusion: Fusion, sets: np.ndarray, seed: int) -> Fusion:
    """With the sets' centres as the landmarks, and each sample as a copy of its own set's."""
    landmarks, placement = fusion.landmarks, fusion.placement
    views, embedding, graphs = fuse_sets(fusion, sets, seed)
    rows = landmarks.rows[np.unique(sets, return_index=True)[1]]
    edges = sp.csr_array(placement.edges @ indicators(sets))
    twin = np.where(placement.placed, sets[placement.twin], -1)
    others = placement.placed & (placement.twin < 0)
    if others.any():
        twin[others] = edges[others].argmax(axis=1)
    centres = Landmarks(landmarks.space, rows, embedding, [view.points for view in views])
    placement = replace(placement, edges=edges, twin=twin)
    reliabilities = [view.reliability for view in views]
    return Fusion(centres, reliabilities, graphs, placement, fusion.networks, fusion.agreement)
