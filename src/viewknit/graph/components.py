"""Connected components, and numbering groups by size."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components


def size_order(labels: np.ndarray) -> np.ndarray:
    """The labels in use, largest group first; equal ones in order of first appearance."""
    names, first, sizes = np.unique(labels, return_index=True, return_counts=True)
    return names[np.lexsort([first, -sizes])]


def by_size(labels: np.ndarray) -> np.ndarray:
    """Non-negative labels renumbered from 0, largest group first."""
    order = size_order(labels)
    numbers = np.empty(order.max() + 1, np.intp)
    numbers[order] = np.arange(len(order))
    return numbers[labels]


def effective_count(labels: np.ndarray) -> float:
    """The number of groups, were all as large as that of a random member (inverse Simpson)."""
    return float(len(labels) ** 2 / np.square(np.bincount(labels)).sum())


def components(graph: sp.csr_array) -> np.ndarray:
    """Each node's component in a symmetric graph, largest first."""
    # The search for strong components needs no transpose, and here finds the same.
    return by_size(connected_components(graph, connection="strong")[1])


def reachable(graph: sp.csr_array, sources: np.ndarray) -> np.ndarray:
    """A mask of the nodes with a path to one of `sources`."""
    islands = components(graph)
    return np.isin(islands, islands[sources])


def indicators(labels: np.ndarray, n_groups: int | None = None) -> sp.csr_array:
    """The n × c matrix with a 1 at each node's group, or row of groups; none for a negative one."""
    given = labels >= 0
    entries = (np.ones(given.sum(), np.float32), (given.nonzero()[0], labels[given]))
    return sp.csr_array(entries, shape=(len(labels), n_groups or labels.max() + 1))


def group_means(labels: np.ndarray, points: np.ndarray) -> np.ndarray:
    members = indicators(labels).T
    return members @ points / members.sum(axis=1)[:, None]


def crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The groups, numbered from 0, that are of one group in both."""
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]


def weight_by_group(graph: sp.csr_array, labels: np.ndarray) -> np.ndarray:
    """The weight of each row's edges into each group. Every column must have a group."""
    groups = labels.astype(graph.indices.dtype).take(graph.indices)
    shape = (graph.shape[0], labels.max() + 1)
    return sp.csr_array((graph.data, groups, graph.indptr), shape=shape).toarray()


def own_share(edges: sp.csr_array, labels: np.ndarray) -> np.ndarray:
    """The share of each node's edges to other nodes that stay in its own group."""
    rows = np.repeat(np.arange(len(labels)), np.diff(edges.indptr))
    weights = edges.data * (rows != edges.indices) * (labels[rows] >= 0)
    inside = np.bincount(rows, weights * (labels[rows] == labels[edges.indices]), len(labels))
    return (inside / np.bincount(rows, weights, len(labels)).clip(1e-30)).astype(np.float32)


def within(graph: sp.csr_array, labels: np.ndarray) -> sp.csr_array:
    """`graph` without the edges between groups."""
    kept = graph.copy()
    kept.data[np.repeat(labels, np.diff(graph.indptr)) != labels[graph.indices]] = 0
    kept.eliminate_zeros()
    return kept
