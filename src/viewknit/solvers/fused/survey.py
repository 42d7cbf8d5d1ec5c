"""A graph in small pieces: the levels that it shows, and its best cuts into any number."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from viewknit.graph.components import components, crossed, group_means
from viewknit.graph.hierarchy import agglomerate, branches, flow_between
from viewknit.graph.laplacian import scaled
from viewknit.graph.weights import strongest_edges
from viewknit.solvers.fused.fusion import Fusion
from viewknit.solvers.fused.graphs import Graphs
from viewknit.solvers.fused.levels import Levels, clear_groups
from viewknit.solvers.fused.mixture import mixture_cut, mixture_scores
from viewknit.solvers.fused.partition import (
    LEANS,
    Terrain,
    candidates,
    consensus,
    polished,
    ranked,
    with_borders_redrawn,
)
from viewknit.solvers.fused.regions import Surroundings
from viewknit.solvers.kmeans import kmeans_starts
from viewknit.solvers.landmarks import distinct_rows

# The tree has at least this many leaves, if there are as many samples that differ.
LEAVES = 160
LEAF_STEPS = 5
# A cut is obvious if the next merge would cross this many times less flow than any before it.
OBVIOUS_GAP = 10
# A cluster can fill neighbour lists of up to about this share of its size from within.
NEIGHBOR_SHARE = 0.6
# Scores of levels within this of the best are a tie.
NEAR_BEST = 0.95


def leaf_flow(graph: sp.csr_array, leaves: np.ndarray, embedding: np.ndarray) -> np.ndarray:
    """The flow between leaves, and a trace more between near ones, to put islands in order."""
    flow, centres = flow_between(graph, leaves), group_means(leaves, embedding)
    norms, mass = np.square(centres).sum(axis=1), flow.sum(axis=1) + 1e-9
    nearness = np.exp(2 * centres @ centres.T - norms - norms[:, None], dtype=float)
    return flow + 1e-6 * nearness * np.outer(mass, mass) / (mass + mass[:, None])


def _pieces(terrain: Terrain, count: int, seed: int) -> np.ndarray:
    """About `count` compact pieces, none of which spans two islands of the joint graph."""
    joint, points = terrain.graphs.joint, terrain.smoothed
    pieces = polished(joint, kmeans_starts(points, min(count, len(points)), seed, 1, LEAF_STEPS)[0])
    return crossed(components(joint), pieces)


def _thinned(terrain: Terrain, n_clusters: int) -> Terrain:
    """With fewer edges, if the clusters are too small to fill the graph's neighbour lists."""
    graphs, k = terrain.graphs, max(2, int(NEIGHBOR_SHARE * len(terrain.embedding) / n_clusters))
    if k >= graphs.k:
        return terrain
    joint, fused = (strongest_edges(graph, k) for graph in (graphs.joint, graphs.fused))
    return Terrain.of(replace(graphs, joint=joint, fused=fused, k=k), terrain.embedding)


class Survey:
    """The landmarks in small pieces, and the evidence for each level of a tree over those."""

    def __init__(
        self,
        graphs: Graphs,
        embedding: np.ndarray,
        n_clusters: int | None,
        seed: int,
        regions: Surroundings | None = None,
    ) -> None:
        self.terrain, self.seed, self.regions = Terrain.of(graphs, embedding), seed, regions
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

    @classmethod
    def of(cls, fusion: Fusion, n_clusters: int | None, seed: int) -> "Survey":
        graphs, embedding = fusion.graphs, fusion.landmarks.embedding
        distinct_rows([embedding.round(4)], graphs.k, n_clusters or 1, len(fusion))
        # A landmark that stands for many equal rows, as in a table of categories, weighs as many.
        copies = np.bincount(fusion.placement.twin + 1)[1:].astype(np.float32)
        joint, fused = (scaled(graph, copies, copies) for graph in (graphs.joint, graphs.fused))
        graphs, regions = (
            replace(graphs, joint=joint, fused=fused),
            fusion.landmarks.space.surroundings,
        )
        return cls(graphs, embedding, n_clusters, seed, regions)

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

    def best_cut(self, n_clusters: int) -> np.ndarray:
        labels = consensus(self.cuts(n_clusters))
        return labels if self.regions else with_borders_redrawn(self.terrain, labels)
