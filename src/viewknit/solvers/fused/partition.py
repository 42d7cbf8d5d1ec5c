"""From candidate cuts to one answer, and the confidence in each label."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax

from viewknit.graph.components import by_size, indicators, weight_by_group
from viewknit.graph.laplacian import transitions
from viewknit.graph.propagation import diffuse
from viewknit.runtime.threads import thread_map
from viewknit.solvers.fused.candidates import (
    candidates,
    crumb_size,
    memberships,
    obvious_cut,
    ranked,
)
from viewknit.solvers.fused.discriminant import Discriminant, fit_discriminant
from viewknit.solvers.fused.graphs import Graphs
from viewknit.solvers.fused.quality import quality

VOTING_CANDIDATES = 6
REFINING_ROUNDS = 2


def consensus(pool: list[np.ndarray]) -> np.ndarray:
    """The partition nearest to all of them: k-means on their memberships, started from each."""
    members = memberships(pool)
    by_cluster = members.T.tocsr()

    def descend(labels: np.ndarray) -> tuple[float, np.ndarray]:
        for _ in range(3):
            sizes = np.bincount(labels).clip(1).astype(np.float32)
            means = weight_by_group(by_cluster, labels) / sizes
            scores = members @ means - np.square(means).sum(axis=0) / 2
            labels = scores.argmax(axis=1)
        return scores.max(axis=1).sum(dtype=float), labels

    return max(thread_map(descend, pool), key=lambda result: result[0])[1]


def voters(pool: list[np.ndarray]) -> list[np.ndarray]:
    """The best, and as many again that are most like their verdict, to steady its borders."""
    best, others = pool[:VOTING_CANDIDATES], pool[VOTING_CANDIDATES:]
    verdict = indicators(consensus(best)).T.tocsr()
    tables = (weight_by_group(verdict, labels) for labels in others)
    overlaps = np.array([table.max(axis=0).sum() + table.max(axis=1).sum() for table in tables])
    return best + [others[i] for i in np.argsort(-overlaps, kind="stable")[:VOTING_CANDIDATES]]


def consent(shares: Iterable[np.ndarray], weights: Iterable[np.ndarray]) -> np.ndarray:
    """The weighted product of several opinions of each sample: all must consent."""
    pairs = zip(shares, weights, strict=True)
    return softmax(2 * sum(weight[:, None] * np.log(one + 0.05) for one, weight in pairs), axis=1)


def view_votes(graphs: Graphs, shares: np.ndarray) -> np.ndarray:
    """Each cluster's share of the neighbours, by the consent of the views."""
    if not graphs.by_view:
        return np.full(shares.shape, 1 / shares.shape[1], np.float32)
    neighbors = (transitions(graph) @ shares for graph in graphs.by_view.values())
    return consent(neighbors, graphs.sample_weights.T[list(graphs.by_view)])


def support(graphs: Graphs, labels: np.ndarray, rounds: int = 1) -> np.ndarray:
    """Each cluster's claim on each sample, by the views' votes and a linear rule together."""
    shares = members = indicators(labels).toarray()
    for _ in range(rounds):
        rule = fit_discriminant(graphs.joined, graphs.gram, shares)
        shares = rule.blend(graphs.joined, view_votes(graphs, shares))
    # A sample that nothing claims stays where it is.
    return shares + 1e-3 * members


def refined(graphs: Graphs, labels: np.ndarray) -> np.ndarray:
    return support(graphs, labels, REFINING_ROUNDS).argmax(axis=1)


def partition(
    graphs: Graphs, n_clusters: int, seed: int
) -> tuple[np.ndarray, sp.csr_array, np.ndarray]:
    """Labels, the graph that they cut, and the confidence in each."""
    if (labels := obvious_cut(graphs, n_clusters, seed)) is not None:
        return labels, graphs.joint, confidence(graphs.joint, labels)
    best = voters(ranked(candidates(graphs, n_clusters, seed), graphs))
    labels = best[0]
    for improve in (lambda _: consensus(best), partial(refined, graphs)):
        better = improve(labels)
        floor = np.minimum(crumb_size(graphs, n_clusters), np.bincount(labels).min() - 1)
        # A step that makes a crumb or a much heavier cut has bent a curved or small cluster.
        cuts = [quality(graphs.edges, z).normalized_cut for z in (labels, better)]
        if np.bincount(better, minlength=n_clusters).min() > floor and cuts[1] <= 1.5 * cuts[0]:
            labels = better
    labels = by_size(labels)
    claim = _own(support(graphs, labels), labels) * graphs.shares.any(axis=1)
    return labels, graphs.fused, (confidence(graphs.fused, labels) + claim) / 2


def helpful_rule(graphs: Graphs, labels: np.ndarray) -> Discriminant | None:
    """A linear rule, if with it the landmarks' neighbours tell their labels better than alone."""
    members = indicators(labels).toarray()
    rule = fit_discriminant(graphs.joined, graphs.gram, members)
    votes = transitions(graphs.joint) @ members
    alone, helped = (
        np.bincount(labels, shares.argmax(axis=1) == labels) / np.bincount(labels)
        for shares in (votes, rule.blend(graphs.joined, votes))
    )
    # Each cluster counts alike, so that a small one is not given up for the large ones' sake.
    return rule if helped.mean() > alone.mean() else None


def confidence(graph: sp.csr_array, labels: np.ndarray) -> np.ndarray:
    """The chance that a walk of two steps from a sample ends in its own cluster."""
    return _own(diffuse(graph, indicators(labels).toarray(), 1, 2), labels)


def _own(shares: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return shares[np.arange(len(labels)), labels].clip(0, 1)
