"""A network's coordinates: the tables spread along it, or else its communities alone."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from viewknit.graph.autocorrelation import shared_axes
from viewknit.graph.embedding import synchronized
from viewknit.graph.laplacian import reciprocal, transitions
from viewknit.graph.propagation import diffuse
from viewknit.runtime import saved
from viewknit.runtime.threads import map_strips
from viewknit.solvers.fused.sphere import Sphere, fit_sphere
from viewknit.solvers.fused.tables import DIMENSIONS, Coordinates
from viewknit.views.blocks import spaced_rows
from viewknit.views.matrices import squared_norms, unit_rows

# The chance that a walk goes on: most end within two edges.
REACH = 0.6
STEPS = 8
STEPS_FROM_NOISE = 20
# From clear tables to ones that are all noise: the steps in which communities take shape, and
# how much a node's community counts beside its own and its near neighbours' tables.
STEPS_FROM_TABLES = (5, 8)
COMMUNITY_WEIGHT = (0.5, 1.25)
# Enough rows to fit the axes of 40 columns.
AXIS_ROWS = 20_000
# Minor axes mostly mark twigs and islands, so they are whitened far less than a table's.
RIDGE = 2.0


def community_points(graph: sp.csr_array, seed: int, dims: int = DIMENSIONS) -> Coordinates:
    """Coordinates from the edges alone."""
    linked = np.diff(graph.indptr) > 0
    noise = np.random.default_rng(seed).standard_normal((len(linked), dims), np.float32)
    points = synchronized(_looped(graph), noise, STEPS_FROM_NOISE)
    points -= linked @ points / np.float32(max(1, linked.sum()))
    points[~linked] = 0
    return Coordinates(points, linked.astype(np.float32))


def two_steps(graph: sp.csr_array, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For each of `rows`, the mean of `points` over its neighbours' other neighbours, or 0."""
    first = graph[rows].tocoo()
    middle, at = np.unique(first.col, return_inverse=True)
    onward = graph[middle]
    others = onward.sum(axis=1)[at] - first.data
    weights = first.data * reciprocal(others * (np.diff(onward.indptr)[at] > 1))
    walk = sp.csr_array((weights, (first.row, at)), shape=(len(rows), len(middle)))
    back = np.bincount(first.row, weights * first.data, len(rows))
    totals = np.bincount(first.row, weights * others, len(rows)).astype(float)
    sums = walk @ (onward.astype(np.float32) @ points) - back[:, None] * points[rows]
    return sums * reciprocal(totals)[:, None]


@saved
@dataclass(frozen=True)
class NetworkMap:
    """`smoothed` has a row per training node, for new nodes to lean on.

    `emphasis` scales each direction of the tables by how far neighbours agree in it.

    A network `links_unlike` nodes if those two steps apart are more alike than neighbours are.
    `smoothed` is then each node's neighbours' mean, and its coordinates the mean of theirs.
    """

    from_tables: bool
    smoothed: np.ndarray
    sphere: Sphere
    emphasis: np.ndarray | None = None
    links_unlike: bool = False

    def __call__(
        self, graph: sp.csr_array, known: np.ndarray, tables: np.ndarray | None
    ) -> Coordinates:
        """Coordinates for the nodes of `graph`; `known` is each one's training row, or -1."""
        old, smoothed = known >= 0, self.smoothed[known]
        smoothed[~old] = 0
        if self.links_unlike:
            smoothed = transitions(graph.astype(np.float32)) @ smoothed
        elif not old.all():
            looped = _looped(graph)
            if self.from_tables and tables is not None:
                start = tables if self.emphasis is None else tables @ self.emphasis
                smoothed[~old] = _damped(looped, start)[~old]
            smoothed = diffuse(looped, smoothed, REACH, STEPS, old)
        reached = (np.diff(graph.indptr) > 0) & smoothed.any(axis=1)
        points = map_strips(lambda part, has: self.sphere(unit_rows(part), has), smoothed, reached)
        return Coordinates(points, reached.astype(np.float32))


def _looped(graph: sp.csr_array) -> sp.csr_array:
    """With a loop of the mean edge weight at every node."""
    weight = graph.data.mean() if graph.nnz else 1.0
    return sp.csr_array(graph / weight + sp.eye_array(graph.shape[0]), dtype=np.float32)


def _damped(looped: sp.csr_array, points: np.ndarray) -> np.ndarray:
    """Divided by √degree, so that a hub does not speak for all of its many neighbours."""
    return points * looped.sum(axis=1)[:, None] ** -0.5


def map_of_communities(graph: sp.csr_array, points: np.ndarray) -> NetworkMap:
    """For a network that the tables do not agree with, from its `community_points`."""
    return NetworkMap(False, points, _sphere(graph, points))


def map_of_unlike(graph: sp.csr_array, tables: np.ndarray) -> NetworkMap:
    """For a network that links unlike nodes."""
    means = transitions(graph.astype(np.float32)) @ tables
    return NetworkMap(False, means, _sphere(graph, means), links_unlike=True)


def map_of_tables(graph: sp.csr_array, tables: np.ndarray, doubt: float) -> NetworkMap:
    """Each node's `tables` and those near it, plus the direction that its community settles on.

    `doubt` rises from 0 to 1 as the tables hold more noise.
    """
    looped, linked = _looped(graph), np.diff(graph.indptr) > 0
    steps, weight = (np.interp(doubt, (0, 1), at) for at in (STEPS_FROM_TABLES, COMMUNITY_WEIGHT))
    communities = synchronized(looped, tables, round(steps))
    rows = spaced_rows(np.arange(len(linked)), AXIS_ROWS, linked)
    axes, _, moran = shared_axes(tables, graph[rows], rows)
    emphasis = ((axes * moran.clip(0) / moran.max(initial=1e-9)) @ axes.T).astype(np.float32)
    near = diffuse(looped, _damped(looped, tables @ emphasis), REACH, STEPS)
    # A node with no table near it takes the usual length.
    lengths = np.sqrt(squared_norms(near))
    communities *= float(weight) * np.where(lengths > 0, lengths, lengths.mean())[:, None]
    near += communities
    return NetworkMap(True, near, _sphere(graph, near), emphasis)


def _sphere(graph: sp.csr_array, smoothed: np.ndarray) -> Sphere:
    sample = spaced_rows(smoothed, AXIS_ROWS, np.diff(graph.indptr) > 0)
    return fit_sphere(unit_rows(sample), DIMENSIONS, ridge=RIDGE)
