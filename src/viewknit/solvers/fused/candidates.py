"""Many cheap cuts of the fused graph, and their ranking by the graph itself."""

from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from viewknit.graph.components import components, indicators, weight_by_group
from viewknit.graph.cuts import join_smallest
from viewknit.graph.eigen import Spectrum
from viewknit.graph.propagation import diffuse
from viewknit.runtime.progress import announce
from viewknit.runtime.threads import thread_map
from viewknit.solvers.fused.graphs import Graphs
from viewknit.solvers.fused.quality import flow_between, quality
from viewknit.solvers.kmeans import kmeans, kmeans_starts
from viewknit.views.cells import unit_rows

STARTS = 3
# On fewer rows, threads spend their time waiting for the interpreter.
THREADED_ROWS = 1500
KMEANS_STEPS = 25
# When the eigenvalue after the last cluster's is this many times larger, one cut is enough.
OBVIOUS_GAP = 20
# A cut this many times lighter than another's is a real gap, whatever the clusters' sizes.
CLEARLY_LIGHTER = 4


def crumb_size(graphs: Graphs, n_clusters: int) -> int:
    """A cluster no larger than this could be any handful of outliers."""
    return min(graphs.k // 2, len(graphs.embedding) // (4 * n_clusters))


def obvious_cut(graphs: Graphs, n_clusters: int, seed: int) -> np.ndarray | None:
    """The labels, if the joint graph falls or all but falls into just as many pieces as wanted."""
    labels, crumb = components(graphs.joint), crumb_size(graphs, n_clusters)
    if np.count_nonzero(np.bincount(labels) > crumb) == n_clusters:
        return join_smallest(labels, n_clusters, graphs.embedding)
    if n_clusters == 1:
        return np.zeros_like(labels)
    values, vectors = graphs.spectrum("joint", wide_count(n_clusters))
    if len(values) == n_clusters or values[n_clusters] <= OBVIOUS_GAP * values[n_clusters - 1]:
        return None
    labels = kmeans(unit_rows(vectors[:, :n_clusters]), n_clusters, seed, STARTS)
    return labels if np.bincount(labels).min() > crumb else None


def wide_count(n_clusters: int) -> int:
    return min(2 * n_clusters, n_clusters + 20)


def spectral_views(spectrum: Spectrum, n_clusters: int) -> list[np.ndarray]:
    """The classic embedding, and a wider one in which tight little cliques cannot rule."""
    values, vectors = (part[..., : wide_count(n_clusters)] for part in spectrum)
    return [unit_rows(vectors[:, :n_clusters]), unit_rows(vectors * (1 - values).clip(0) ** 4)]


def merged(edges: sp.coo_array, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Join the two most entangled clusters until `n_clusters` remain."""
    if labels.max() < n_clusters:
        return labels
    flow, target = flow_between(edges, labels), np.arange(labels.max() + 1)
    while len(flow) > n_clusters:
        leaks = flow / flow.sum(axis=1, keepdims=True)
        keep, drop = np.unravel_index(np.triu(leaks + leaks.T, 1).argmax(), flow.shape)
        flow[keep] += flow[drop]
        flow[:, keep] += flow[:, drop]
        flow = np.delete(np.delete(flow, drop, axis=0), drop, axis=1)
        target = np.where(target == drop, keep, target - (target > drop))
    return target[labels]


def polished(graph: sp.csr_array, labels: np.ndarray) -> np.ndarray:
    """Each sample moves to the cluster that holds most of its edges."""
    weights = weight_by_group(graph, labels)
    weights[np.arange(len(labels)), labels] += 1e-6
    moved = weights.argmax(axis=1)
    return moved if np.bincount(moved, minlength=weights.shape[1]).all() else labels


def cuts_of(
    points: np.ndarray,
    graphs: Graphs,
    pieces: int,
    n_clusters: int,
    seed: int,
    starts: int = STARTS,
) -> list[np.ndarray]:
    """For each start, k-means into `pieces`, merged down to `n_clusters` and polished."""
    found = kmeans_starts(points, pieces, seed, starts, KMEANS_STEPS)
    return [polished(graphs.fused, merged(graphs.edges, labels, n_clusters)) for labels in found]


def candidates(graphs: Graphs, n_clusters: int, seed: int) -> list[np.ndarray]:
    def embeddings(name: str) -> list[np.ndarray]:
        spectrum = graphs.spectrum(name, wide_count(n_clusters))
        smoothed = diffuse(getattr(graphs, name), graphs.embedding, 1, 2)
        return [unit_rows(smoothed), *spectral_views(spectrum, n_clusters)]

    def cut(numbered: tuple[int, np.ndarray]) -> list[np.ndarray]:
        position, points = numbered
        # k-means likes equal sizes. Cutting finer and then merging finds unequal ones.
        finer = min(n_clusters + int(np.clip(n_clusters // 3, 1, 5)), len(points))
        pools = (
            cuts_of(points, graphs, c, n_clusters, seed + position) for c in (n_clusters, finer)
        )
        return [labels for pool in pools for labels in pool]

    graphs.build()
    announce("cutting the graph")
    each: Any = thread_map if len(graphs.embedding) >= THREADED_ROWS else map
    spaces = [space for some in each(embeddings, ["joint", "mixed"]) for space in some]
    return [labels for some in each(cut, enumerate(spaces)) for labels in some]


def ranked(pool: list[np.ndarray], graphs: Graphs) -> list[np.ndarray]:
    """Best first, without those that have more crumbs or a far heavier cut than need be."""
    crumb = crumb_size(graphs, pool[0].max() + 1)
    crumbs = np.array([np.count_nonzero(np.bincount(labels) <= crumb) for labels in pool])
    information, _, cuts = np.array(thread_map(partial(quality, graphs.edges, k=graphs.k), pool)).T
    fit = crumbs == crumbs.min()
    fit &= cuts <= CLEARLY_LIGHTER * cuts[fit].min() + 1e-6
    return [pool[i] for i in np.argsort(-information, kind="stable") if fit[i]]


def memberships(pool: list[np.ndarray]) -> sp.csr_array:
    """A column for each cluster of each candidate."""
    return indicators(np.arange(len(pool)) * (pool[0].max() + 1) + np.array(pool).T)
