"""From the fused graph to a tree of clusters, built around its best cut."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from viewknit.graph.components import components, indicators
from viewknit.graph.hierarchy import agglomerate, branches, flow_between
from viewknit.graph.laplacian import scaled
from viewknit.graph.weights import strongest_edges
from viewknit.runtime import InputError, saved
from viewknit.runtime.progress import announce
from viewknit.runtime.threads import blocks, thread_map
from viewknit.solvers.fused.block_model import fit_block_model, heeded, thinned
from viewknit.solvers.fused.discriminant import fit_discriminant
from viewknit.solvers.fused.fusion import Fusion
from viewknit.solvers.fused.levels import Evidence, Levels, clear_groups, notable
from viewknit.solvers.fused.mixture import mixture_cut, mixture_scores
from viewknit.solvers.fused.partition import (
    LEANS,
    Terrain,
    candidates,
    consensus,
    polished,
    ranked,
    reassigned,
    with_borders_redrawn,
)
from viewknit.solvers.fused.place import Landmarks, Placement
from viewknit.solvers.fused.structure import split_support
from viewknit.solvers.fused.vote import Vote
from viewknit.solvers.kmeans import kmeans_starts
from viewknit.solvers.landmarks import distinct_rows
from viewknit.views.blocks import BLOCK_VALUES, stack, take_rows
from viewknit.views.matrices import dense, squared_norms

# The tree has at least this many leaves, if there are as many samples that differ.
LEAVES = 160
LEAF_STEPS = 5
# A cut is obvious if the next merge would cross this many times less flow than any before it.
OBVIOUS_GAP = 10
# A cluster can fill neighbour lists of up to about this share of its size from within.
NEIGHBOR_SHARE = 0.6
# Each round carries the clusters one edge further. More of them move few samples.
NETWORK_ROUNDS = 4
# They end once less than this part of all shares has moved.
SETTLED = 0.02
# Scores of levels within this of the best are a tie.
NEAR_BEST = 0.95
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
        centres = _centres(self.clusters[self.leaves], landmarks.embedding)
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


def leaf_flow(graph: sp.csr_array, leaves: np.ndarray, embedding: np.ndarray) -> np.ndarray:
    """The flow between leaves, and a trace more between near ones, to put islands in order."""
    flow, centres = flow_between(graph, leaves), _centres(leaves, embedding)
    norms, mass = np.square(centres).sum(axis=1), flow.sum(axis=1) + 1e-9
    nearness = np.exp(2 * centres @ centres.T - norms - norms[:, None], dtype=float)
    return flow + 1e-6 * nearness * np.outer(mass, mass) / (mass + mass[:, None])


def tree_over(flow: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """The linkage in which `clusters` is a level. Heights rise, as SciPy's tools expect."""
    linkage = agglomerate(flow, clusters, lean=min(LEANS))
    heights = np.log1p(linkage[:, 2])
    linkage[:, 2] = np.maximum.accumulate(heights) + 1e-6 * np.arange(len(heights))
    return linkage


def _pieces(terrain: Terrain, count: int, seed: int) -> np.ndarray:
    """About `count` compact pieces, none of which spans two islands of the joint graph."""
    joint, points = terrain.graphs.joint, terrain.smoothed
    pieces = polished(joint, kmeans_starts(points, min(count, len(points)), seed, 1, LEAF_STEPS)[0])
    return _crossed(components(joint), pieces)


def _crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]


def _thinned(terrain: Terrain, n_clusters: int) -> Terrain:
    """With fewer edges, if the clusters are too small to fill the graph's neighbour lists."""
    graphs, k = terrain.graphs, max(2, int(NEIGHBOR_SHARE * len(terrain.embedding) / n_clusters))
    if k >= graphs.k:
        return terrain
    joint, fused = (strongest_edges(graph, k) for graph in (graphs.joint, graphs.fused))
    return Terrain.of(replace(graphs, joint=joint, fused=fused, k=k), terrain.embedding)


class Survey:
    """The landmarks in small pieces, and the evidence for each level of a tree over those."""

    def __init__(self, fusion: Fusion, n_clusters: int | None, seed: int) -> None:
        graphs, embedding = fusion.graphs, fusion.landmarks.embedding
        distinct_rows([embedding.round(4)], graphs.k, n_clusters or 1)
        # A landmark that stands for many equal rows, as in a table of categories, weighs as many.
        copies = np.bincount(fusion.placement.twin + 1)[1:].astype(np.float32)
        joint, fused = (scaled(graph, copies, copies) for graph in (graphs.joint, graphs.fused))
        graphs = replace(graphs, joint=joint, fused=fused)
        self.terrain, self.seed = Terrain.of(graphs, embedding), seed
        self.regions = fusion.landmarks.space.surroundings
        self.pieces = _pieces(self.terrain, max(LEAVES, (n_clusters or 0) + LEAVES // 2), seed)
        self.joint_tree = agglomerate(leaf_flow(graphs.joint, self.pieces, embedding))
        fewest = clear_groups(self.joint_tree)
        flow = leaf_flow(graphs.fused, self.pieces, embedding)
        self.trees = trees = [agglomerate(flow, lean=lean) for lean in (*LEANS, 0)]
        self.evidence = Levels(flow, self.pieces, embedding, trees).evidence(fewest, n_clusters)
        if self.regions:
            self.evidence["score"], fewest = mixture_scores(embedding, self.evidence["k"], seed), 1
        scored = zip(self.evidence["score"], map(int, self.evidence["k"]), strict=True)
        self.best_level = max((pair for pair in scored if pair[1] >= fewest), default=(0, 1))[1]
        if self.regions and not self.regions.varied:
            self.best_level = 1

    def _excess(self, n_clusters: int) -> float:
        """How many times more groups the graph shows than `n_clusters`: 1 at its own best level.

        Elsewhere it goes by the coarsest level that scores nearly as well, which chance moves less.
        """
        if n_clusters == self.best_level:
            return 1.0
        counts, scores = (np.array(self.evidence[name]) for name in ("k", "score"))
        near = scores >= NEAR_BEST * scores.max(initial=0)
        return float(counts.min(where=near, initial=self.best_level)) / n_clusters

    def _cut(self, tree: np.ndarray, n_clusters: int) -> np.ndarray:
        return branches(tree, len(tree) + 1, n_clusters)[self.pieces]

    def _obvious(self, n_clusters: int) -> np.ndarray | None:
        """The joint graph's parts, if it all but falls into just so many, none of them tiny."""
        heights, done = self.joint_tree[:, 2], len(self.joint_tree) + 1 - n_clusters
        if heights[done] <= OBVIOUS_GAP * heights[:done].max(initial=0):
            return None
        labels = self._cut(self.joint_tree, n_clusters)
        return labels if np.bincount(labels).min() > self.terrain.graphs.k else None

    def cuts(self, n_clusters: int) -> list[np.ndarray]:
        """Cuts into `n_clusters`, best first; just one if the joint graph falls apart so."""
        if n_clusters in (1, len(self.pieces)):
            return [np.arange(len(self.pieces)) % n_clusters]
        if self.regions:
            return [mixture_cut(self.terrain.embedding, n_clusters, self.seed)]
        if (labels := self._obvious(n_clusters)) is not None:
            return [labels]
        terrain = _thinned(self.terrain, n_clusters)
        of_trees = [self._cut(tree, n_clusters) for tree in (self.joint_tree, *self.trees)]
        pool = candidates(terrain, n_clusters, self.seed, of_trees)
        return ranked(pool, terrain.graphs, self._excess(n_clusters))


def cut(fusion: Fusion, n_clusters: int | None, seed: int) -> Clustering:
    """Cut the graph into `n_clusters`, or as many as it shows, and grow a tree around that cut.

    Raises
    ------
    InputError
        If fewer samples differ than there are to be clusters.
    """
    announce("cutting the graph")
    survey, placement = Survey(fusion, n_clusters, seed), fusion.placement
    is_chosen = n_clusters is None
    n_clusters, embedding = int(n_clusters or survey.best_level), fusion.landmarks.embedding
    labels = consensus(survey.cuts(n_clusters))
    if not survey.regions:
        labels = with_borders_redrawn(survey.terrain, labels)
    vote = _vote(embedding, labels)
    if heeded(fusion.landmarks.space).any():
        labels, vote = _along_networks(fusion, labels, vote)
    own = _crossed(labels, survey.pieces)
    clusters = labels[np.unique(own, return_index=True)[1]]
    tree = Tree(own, clusters, vote)
    shares = partial(_shares, fusion, vote)
    leaves, confidence = tree.assign_all(fusion.landmarks, placement, shares)
    linkage = tree_over(leaf_flow(fusion.graphs.fused, own, embedding), clusters)
    support = split_support(linkage, own, embedding, n_clusters, seed)
    if is_chosen and n_clusters > 1 and support[-1] < 1:
        n_clusters, confidence = 1, placement.placed.astype(np.float32)
    evidence = notable(survey.evidence, n_clusters)
    return Clustering(tree, n_clusters, linkage, support, leaves, confidence, evidence)


def _centres(labels: np.ndarray, embedding: np.ndarray) -> np.ndarray:
    members = indicators(labels).T
    return members @ embedding / members.sum(axis=1)[:, None]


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
