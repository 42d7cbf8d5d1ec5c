"""The best cut of the fused graph into a given number of clusters.

No one algorithm finds both equal and unequal groups, so many cheap cuts are made and the graph
ranks them. k-means on the smoothed embedding likes equal sizes; cutting finer and merging the
pieces by their shared edges does not.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, product

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax

from viewknit.graph.components import indicators, weight_by_group
from viewknit.graph.hierarchy import agglomerate, branches, flows
from viewknit.graph.propagation import diffuse
from viewknit.runtime.threads import thread_map
from viewknit.solvers.fused.discriminant import fit_discriminant
from viewknit.solvers.fused.graphs import Graphs
from viewknit.solvers.kmeans import kmeans_starts
from viewknit.views.matrices import unit_rows

# Steps of averaging over neighbours: a few keep small groups, and more even out large ones.
SMOOTHING = (2, 6)
# k-means makes these multiples of the clusters wanted, or of `MOST_SPARE` if that is fewer, extra.
SPARE_PIECES = (0, 0.4, 1, 2)
MOST_SPARE = 20
STARTS = 2
# Merging and polishing mend what more steps of k-means would.
KMEANS_STEPS = 15
# Pieces are merged with no regard to their sizes, and with some.
LEANS = (1.0, 0.5)
# 0 would rank the most even cut first, and 1 the one that peels off the tightest handfuls.
ENTROPY_POWER = 0.8
# Where the graph shows more groups than are asked for, peeling some off is no answer; where it
# shows fewer, nor is halving a large one. So the power falls by this for each e-fold, in a range.
POWER_SLOPE, POWER_RANGE = 0.45, (0.5, 0.9)
# A cut this many times lighter than another is a real gap, whatever the clusters' sizes.
CLEARLY_LIGHTER = 4
# A cluster that all its edges leave is a few strays, and costs its cut this share of the merit:
# parting two groups costs less than that, and halving one costs more.
STRAY_COST = 0.1
VOTING_CUTS = 5
# Two cuts are one if each cluster has this Dice coefficient with its match.
SAME_CUT = 0.9
# A linear rule is far surer than it should be, so its odds count to this power.
LINEAR_POWER = 0.25
BORDER_ROUNDS = 2


@dataclass(frozen=True)
class Terrain:
    """The landmarks' graphs and embedding, and the embedding after the least `SMOOTHING`."""

    graphs: Graphs
    embedding: np.ndarray
    smoothed: np.ndarray

    @classmethod
    def of(cls, graphs: Graphs, embedding: np.ndarray) -> "Terrain":
        return cls(graphs, embedding, diffuse(graphs.fused, embedding, 1, SMOOTHING[0]))


def information(flow: np.ndarray, sizes: np.ndarray, k: int, power: float = ENTROPY_POWER) -> float:
    """I / H^p: I is the mutual information of the clusters at an edge's ends, H their entropy.

    In a graph of `k` neighbours, a handful of near-copies fills its own lists and so looks
    perfect. A cluster of s samples is therefore credited with s / (s + k) of its part in I.
    """
    mass = flow.sum(axis=1)
    parts = (flow * np.log(flow / np.outer(mass, mass))).sum(axis=1)
    return float(parts @ (sizes / (sizes + k)) / max(-mass @ np.log(mass), 1e-9) ** power)


def conductances(flow: np.ndarray) -> np.ndarray:
    """The share of each cluster's edges that leave it. Their sum is the normalised cut."""
    return 1 - flow.diagonal() / flow.sum(axis=1)


def polished(graph: sp.csr_array, labels: np.ndarray) -> np.ndarray:
    """Each sample moves to the cluster that holds most of its edges."""
    return reassigned(weight_by_group(graph, labels), labels)


def reassigned(claims: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each sample goes to its strongest claim, but a cluster that all would leave keeps them."""
    claims[np.arange(len(labels)), labels] += 1e-6
    moved = claims.argmax(axis=1)
    while (emptied := (np.bincount(moved, minlength=claims.shape[1]) == 0)[labels]).any():
        moved[emptied] = labels[emptied]
    return moved


def candidates(
    terrain: Terrain, n_clusters: int, seed: int, of_trees: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """The cuts `of_trees`, and those from each smoothing, number of pieces, start and lean.

    Trees and plain k-means err in opposite ways. If they agree on a cut, no more are sought.
    """
    graph, n = terrain.graphs.fused, len(terrain.embedding)
    spare = np.ceil(np.array(SPARE_PIECES) * min(n_clusters, MOST_SPARE)).astype(int)
    deeper = (diffuse(graph, terrain.smoothed, 1, steps - SMOOTHING[0]) for steps in SMOOTHING)
    spaces, flow_between = [unit_rows(points) for points in deeper], flows(graph)
    tasks = list(enumerate(product(np.minimum(n, n_clusters + spare[::-1]), spaces), seed))

    def merged(pieces: np.ndarray, count: int) -> list[np.ndarray]:
        if count == n_clusters:
            return [pieces]
        flow = flow_between(pieces)
        trees = (agglomerate(flow, until=n_clusters, lean=lean) for lean in LEANS)
        merges = {tuple(branches(tree, count, n_clusters).tolist()) for tree in trees}
        return [np.take(merge, pieces) for merge in sorted(merges)]

    def cuts(task: tuple[int, tuple[int, np.ndarray]]) -> list[np.ndarray]:
        own_seed, (count, points) = task
        starts = kmeans_starts(points, count, own_seed, STARTS, KMEANS_STEPS)
        return [polished(graph, labels) for pieces in starts for labels in merged(pieces, count)]

    def like_the_trees(labels: np.ndarray) -> bool:
        return bool(_dice(labels, pool[0]).max(axis=1).min() >= SAME_CUT)

    pool = [polished(graph, labels) for labels in of_trees]
    plain = list(chain(*thread_map(cuts, tasks[-len(spaces) :])))
    if not (all(map(like_the_trees, pool)) and any(map(like_the_trees, plain))):
        pool += chain(*thread_map(cuts, tasks[: -len(spaces)]))
    return pool + plain


def ranked(pool: Sequence[np.ndarray], graphs: Graphs, excess: float = 1.0) -> list[np.ndarray]:
    """Best first, without those that cut the joint graph far more heavily than need be.

    `excess` is how many times more groups the graph shows than these cuts have.
    """
    power = float(np.clip(ENTROPY_POWER - POWER_SLOPE * np.log(excess), *POWER_RANGE))
    in_joint, in_fused = flows(graphs.joint), flows(graphs.fused)

    def judge(labels: np.ndarray) -> tuple[float, float, float, bool]:
        sizes = np.bincount(labels)
        both = in_joint(labels), in_fused(labels)
        first, second = (max(0, information(flow, sizes, graphs.k, power)) for flow in both)
        leaving = conductances(both[0])
        return first * second, leaving.sum(), leaving.max(), sizes.min() > graphs.k

    merits, weights, worst, sizeable = np.array(thread_map(judge, pool)).T

    def heavy(values: np.ndarray) -> np.ndarray:
        return values > CLEARLY_LIGHTER * values.min(where=sizeable > 0, initial=np.inf) + 1e-6

    # A cluster that most of its edges leave only makes up the number, while two groups stay merged.
    faults = 2 * heavy(weights) + (heavy(worst) & (worst > 0.5))
    merits *= 1 - STRAY_COST * worst**2
    return [pool[i] for i in np.argsort(-merits, kind="stable") if faults[i] == faults.min()]


def _dice(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The Dice coefficient of each cluster of one cut with each of another of as many."""
    count = first.max() + 1
    shared = np.bincount(first * count + second, minlength=count**2).reshape(count, count)
    return (2 * shared / (shared.sum(axis=1)[:, None] + shared.sum(axis=0))).astype(np.float32)


def _agreement(pool: Sequence[np.ndarray], labels: np.ndarray) -> np.ndarray:
    """From 0 to 1: how far the cuts of `pool` put each sample in the company that `labels` does."""
    return np.mean([_dice(other, labels)[other, labels] for other in pool], axis=0)


def consensus(pool: Sequence[np.ndarray]) -> np.ndarray:
    """Of the best few, the one most like the others, with each sample where most put it."""
    pool = pool[:VOTING_CUTS]
    best = max(pool, key=lambda labels: _agreement(pool, labels).sum())
    claims = np.zeros((len(best), best.max() + 1), np.float32)
    for other in pool:
        claims += _dice(other, best)[other]
    return reassigned(claims, best)


def with_borders_redrawn(terrain: Terrain, labels: np.ndarray) -> np.ndarray:
    """Where a sample's edges go to several clusters, a linear discriminant helps to choose.

    Among overlapping groups a few neighbours are a noisy guide, and the rule has heard all samples.
    """
    for _ in range(BORDER_ROUNDS):
        rule = fit_discriminant(terrain.embedding, indicators(labels).toarray())
        odds = softmax(LINEAR_POWER * rule.fidelity * rule.log_odds(terrain.embedding), axis=1)
        labels = reassigned(weight_by_group(terrain.graphs.fused, labels) * odds, labels)
    return labels
