"""From the fused graph to a tree of clusters, built around its best cut."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from viewknit.graph.components import crossed, group_means, indicators, own_share
from viewknit.graph.hierarchy import agglomerate, branches
from viewknit.runtime import InputError, saved
from viewknit.runtime.progress import announce
from viewknit.runtime.threads import blocks, thread_map
from viewknit.solvers.fused.block_model import fit_block_model, heeded, thinned
from viewknit.solvers.fused.discriminant import fit_discriminant
from viewknit.solvers.fused.fusion import Fusion
from viewknit.solvers.fused.levels import FINEST_LEVEL, Evidence, notable
from viewknit.solvers.fused.partition import (
    LEANS,
    reassigned,
)
from viewknit.solvers.fused.place import Landmarks, Placement
from viewknit.solvers.fused.replicates import SETS_PER_GROUP, fuse_sets, has_replicates
from viewknit.solvers.fused.structure import split_support
from viewknit.solvers.fused.survey import Survey, leaf_flow
from viewknit.solvers.fused.vote import Vote
from viewknit.views.blocks import BLOCK_VALUES, stack, take_rows
from viewknit.views.matrices import dense, squared_norms

# Tight sets that keep under this share of their edges leave enough to show which belong together.
KEPT_INSIDE = 0.5
# Beside the edges among the sets' centres, the landmarks' own count this much in the tree.
OWN_FLOW = 0.1
# Each round carries the clusters one edge further. More of them move few samples.
NETWORK_ROUNDS = 4
# They end once less than this part of all shares has moved.
SETTLED = 0.02
NO_GROUPS = (
    "the samples are no more clustered than a cloud with no groups, so they form one cluster. "
    "Ask for a number of clusters to slice them all the same"
)


@saved
@dataclass(frozen=True)
class Tree:
    """Each landmark's leaf, each leaf's cluster in the best cut, and the vote on those clusters."""

    leaves: np.ndarray
    clusters: np.ndarray
    vote: Vote

    def assign(
        self, placement: Placement, shares: np.ndarray, centres: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's leaf, or -1, and the confidence in its cluster.

        The leaf is the one that it has most edges to, in the cluster of its highest share.
        """
        edges = dense(placement.edges @ indicators(self.leaves)) + 1e-9
        leaves = (edges * (self.clusters == shares.argmax(axis=1)[:, None])).argmax(axis=1)
        leaves = np.where(placement.twin < 0, leaves, self.leaves[placement.twin])
        own = np.arange(len(leaves)), self.clusters[leaves]
        # Centres say nothing of rings, which a linear rule cannot tell apart either.
        power = min(1, 2 * self.vote.discriminant.fidelity)
        confidence = shares[own] * _centrality(placement.embedding, centres, own) ** power
        placed = placement.placed
        return np.where(placed, leaves, -1), (confidence.clip(0, 1) * placed).astype(np.float32)

    def assign_all(
        self, landmarks: Landmarks, placement: Placement, shares: Callable[[slice], np.ndarray]
    ) -> list[np.ndarray]:
        """`assign` for every sample, a strip at a time. `shares` gives those of a strip."""
        centres = group_means(self.clusters[self.leaves], landmarks.embedding)
        strips = blocks(len(placement.twin), BLOCK_VALUES // len(self.clusters))
        parts = thread_map(lambda rows: self.assign(placement[rows], shares(rows), centres), strips)
        return [np.concatenate(column) for column in zip(*parts, strict=True)]


class Clustering(NamedTuple):
    """`leaves` and `confidence` have a row for each sample."""

    tree: Tree
    n_clusters: int
    linkage: np.ndarray
    support: np.ndarray
    leaves: np.ndarray
    confidence: np.ndarray
    evidence: Evidence


def level(linkage: np.ndarray, leaves: np.ndarray, n_clusters: int) -> np.ndarray:
    """Each leaf's cluster, largest first by the samples in `leaves`; then a -1, for no leaf.

    Raises
    ------
    InputError
        If the tree has no such level.
    """
    whole = isinstance(n_clusters, int | np.integer) and not isinstance(n_clusters, bool)
    if not whole or not 1 <= n_clusters <= len(linkage) + 1:
        raise InputError(
            f"this tree can be cut into 1 to {len(linkage) + 1} clusters, not {n_clusters!r}. "
            "For more, fit again with that number"
        )
    groups = branches(linkage, len(linkage) + 1, n_clusters)
    sizes = np.bincount(groups, np.bincount(leaves + 1, minlength=len(groups) + 1)[1:])
    return np.r_[np.argsort(np.argsort(-sizes, kind="stable"))[groups], -1]


def tree_over(flow: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """The linkage in which `clusters` is a level. Heights rise, as SciPy's tools expect."""
    linkage = agglomerate(flow, clusters, lean=min(LEANS))
    heights = np.log1p(linkage[:, 2])
    linkage[:, 2] = np.maximum.accumulate(heights) + 1e-6 * np.arange(len(heights))
    return linkage


def cut(fusion: Fusion, n_clusters: int | None, seed: int) -> Clustering:
    """Cut the graph into `n_clusters`, or as many as it shows, and grow a tree around that cut.

    Raises
    ------
    InputError
        If fewer samples differ than there are to be clusters.
    """
    announce("cutting the graph")
    survey, sets, across = Survey.of(fusion, n_clusters, seed), fusion.sets, None
    placement, embedding = fusion.placement, fusion.landmarks.embedding
    # Each landmark's node in the graph that is cut.
    pieces, nodes = survey.pieces, np.arange(len(embedding))
    if sets is not None and own_share(fusion.graphs.fused, sets).mean() > KEPT_INSIDE:
        _, centres, across = fuse_sets(fusion, sets, seed)
        if has_replicates(fusion, n_clusters or FINEST_LEVEL / SETS_PER_GROUP):
            survey, nodes = Survey(across, centres, n_clusters, seed), sets
    is_chosen, n_clusters = n_clusters is None, int(n_clusters or survey.best_level)
    labels = survey.best_cut(n_clusters)[nodes]
    vote = _vote(embedding, labels)
    if heeded(fusion.landmarks.space).any():
        labels, vote = _along_networks(fusion, labels, vote)
    own = crossed(labels, pieces)
    clusters = labels[np.unique(own, return_index=True)[1]]
    tree = Tree(own, clusters, vote)
    shares = partial(_shares, fusion, vote)
    leaves, confidence = tree.assign_all(fusion.landmarks, placement, shares)
    flow = leaf_flow(fusion.graphs.fused, own, embedding)
    if sets is not None and across:
        flow = OWN_FLOW * flow + _flow_across(across.fused, sets, own)
    linkage = tree_over(flow, clusters)
    node_leaves = own[np.unique(nodes, return_index=True)[1]]
    support = split_support(linkage, node_leaves, survey.terrain.embedding, n_clusters, seed)
    if is_chosen and n_clusters > 1 and support[-1] < 1:
        n_clusters, confidence = 1, placement.placed.astype(np.float32)
    evidence = notable(survey.evidence, n_clusters)
    return Clustering(tree, n_clusters, linkage, support, leaves, confidence, evidence)


def _flow_across(graph: sp.csr_array, sets: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """Between the landmarks' `leaves`, from a `graph` among their `sets`."""
    shares = indicators(leaves).T @ indicators(sets) / np.bincount(sets)
    flow = (shares @ graph @ shares.T).toarray()
    return flow / flow.sum()


def _centrality(points: np.ndarray, centres: np.ndarray, own: Any) -> np.ndarray:
    """b⁴ / (a⁴ + b⁴), from the distances a to a sample's `own` centre and b to the nearest other.

    Most samples have all their neighbours in their own cluster, and this ranks those.
    """
    squares = squared_norms(points)[:, None] + squared_norms(centres) - 2 * points @ centres.T
    near, squares[own] = squares[own], np.inf
    return 1 / (1 + (near / squares.min(axis=1).clip(1e-12)) ** 2)


def _along_networks(fusion: Fusion, labels: np.ndarray, vote: Vote) -> tuple[np.ndarray, Vote]:
    """The landmarks' clusters and the vote, once all samples have heard their neighbours."""
    announce("following the networks")
    # A strip's shares pass through several arrays.
    strips = blocks(len(fusion), BLOCK_VALUES // (16 * (labels.max() + 1)))

    def heard(vote: Vote, rows: slice) -> sp.csr_array:
        return thinned(_shares(fusion, vote, rows))

    for _ in range(NETWORK_ROUNDS):
        before, shares = vote.blocks, stack(thread_map(partial(heard, vote), strips))
        vote = replace(vote, blocks=fit_block_model(fusion, shares))
        if before and abs(shares - before.shares).sum() < 2 * SETTLED * len(fusion):
            break
    return reassigned(shares[fusion.landmarks.rows].toarray(), labels), vote


def _shares(fusion: Fusion, vote: Vote, rows: slice) -> np.ndarray:
    """Of these `rows` of the training samples."""
    part = fusion.placement[rows]
    if not vote.blocks:
        return vote(part)
    return vote.blocks(vote(part), part.embedding, [take_rows(g, rows) for g in fusion.networks])


def _vote(embedding: np.ndarray, labels: np.ndarray) -> Vote:
    members = indicators(labels)
    return Vote(members, fit_discriminant(embedding, members.toarray()))
