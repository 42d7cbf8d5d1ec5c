"""Trees over groups of nodes, as arrays in SciPy's linkage format."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp


def flows(graph: sp.csr_array) -> Callable[[np.ndarray], np.ndarray]:
    """From labels to the share of a symmetric graph's weight between each pair of their groups."""
    rows = np.repeat(np.arange(graph.shape[0], dtype=graph.indices.dtype), np.diff(graph.indptr))
    once = np.flatnonzero(rows <= graph.indices)
    rows, columns = (ends.take(once).astype(np.intp) for ends in (rows, graph.indices))
    weights = graph.data.take(once).astype(float)
    weights[rows == columns] /= 2

    def between(labels: np.ndarray) -> np.ndarray:
        count = int(labels.max()) + 1
        pairs = (labels * count).take(rows) + labels.take(columns)
        half = np.bincount(pairs, weights, count**2).reshape(count, count)
        flow = half + half.T + 1e-15
        return flow / flow.sum()

    return between


def flow_between(graph: sp.csr_array, labels: np.ndarray) -> np.ndarray:
    return flows(graph)(labels)


def agglomerate(
    flow: np.ndarray, groups: np.ndarray | None = None, until: int = 1, lean: float = 1.0
) -> np.ndarray:
    """Merge the two leaves or branches a, b with the highest wₐᵦ (vₐ + vᵦ)^lean / (vₐ vᵦ), in turn.

    w is the flow between them and v their total flows. With `lean` 1 this is their normalised
    cut, which is blind to size: a small group stays apart for as long as it keeps its edges. With
    0 it is the linkage of Bonald and others (2018), which merges small groups first.

    Parameters
    ----------
    flow : ndarray of shape (n_leaves, n_leaves)
    groups : ndarray of shape (n_leaves,), optional
        Each group becomes one branch before any two are merged.
    until : int
        Stop at this many branches.
    lean : float

    Returns
    -------
    ndarray of shape (n_leaves − until, 4)
        The linkage. Its heights are the reciprocals of that ratio, and need not rise.
    """
    m, flow, volumes = len(flow), flow.copy(), flow.sum(axis=1)
    names, sizes, inverse = list(range(m)), [1] * m, 1 / volumes
    apart = None if groups is None else groups[:, None] != groups
    n_groups = m if groups is None else len(np.unique(groups))

    def ties_of(flows: np.ndarray, volume: Any) -> np.ndarray:
        """0 with a branch that has been merged away, whose `inverse` is 0."""
        return (flows * (volume + volumes) ** lean if lean else flows) * inverse * (1 / volume)

    linkage = []
    for step in range(m - until):
        if step in (0, m - n_groups):
            apart = None if m - step == n_groups else apart
            ties = ties_of(flow, volumes[:, None]) * (inverse > 0)[:, None]
            np.fill_diagonal(ties, 0)
            if apart is not None:
                ties[apart] = 0
            best = ties.max(axis=1)
        # A row's best may be out of date. If it is too low, the changed branch holds that tie too.
        a = int(best.argmax())
        while (tie := ties.item(a, b := int(ties[a].argmax()))) < best.item(a):
            best[a] = tie
            a = int(best.argmax())
        sizes[a] += sizes[b]
        linkage.append((names[a], names[b], 1 / tie, sizes[a]))
        merged = flow[a]
        merged += flow[b]
        volumes[a] = volume = volumes.item(a) + volumes.item(b)
        names[a], inverse[a], inverse[b], merged[a] = m + step, 1 / volume, 0, 0
        flow[:, a], new = merged, ties_of(merged, volume)
        if apart is not None:
            new[apart[a]] = 0
        ties[:, a] = ties[a] = new
        ties[:, b], best[a], best[b] = 0, new[new.argmax()], -1
    found = np.array(linkage).reshape(-1, 4)
    found[:, :2].sort(axis=1)
    return found


def branches(linkage: np.ndarray, n_leaves: int, count: int) -> np.ndarray:
    """Each leaf's branch, numbered from 0, when `count` branches are left."""
    merges = linkage[: n_leaves - count, :2].astype(int).tolist()
    top = list(range(n_leaves + len(merges)))
    for node, (first, second) in reversed(list(enumerate(merges, n_leaves))):
        top[first] = top[second] = top[node]
    return np.unique(top[:n_leaves], return_inverse=True)[1]


def leaves_under(linkage: np.ndarray) -> np.ndarray:
    """For each node of a whole tree, a row with a 1 at each of its leaves."""
    under = np.eye(2 * len(linkage) + 1, len(linkage) + 1, dtype=np.float32)
    for node, (first, second) in enumerate(linkage[:, :2].astype(int).tolist(), under.shape[1]):
        np.add(under[first], under[second], out=under[node])
    return under


def nodes_at(linkage: np.ndarray, count: int) -> np.ndarray:
    """The nodes of a whole tree that are its branches when `count` are left."""
    children = linkage[len(linkage) + 1 - count :, :2].ravel().astype(int)
    return children[children < 2 * (len(linkage) + 1) - count]
