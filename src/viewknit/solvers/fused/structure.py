"""Telling groups from slices of one cloud.

A split of the tree is supported if the density dips between its two sides, or else if its branch
is more clustered than a matched cloud with no groups. The second test is that of SigClust (Liu and
others, 2008), made on the neighbour graph, and it sees many groups that overlap.
"""

from typing import NamedTuple

import numpy as np

from viewknit.graph.laplacian import normalized
from viewknit.graph.weights import neighbor_graph
from viewknit.solvers.landmarks import VOTERS
from viewknit.views.matrices import squared_norms, unit_rows

# The sides must be this many times as dense as the valley. Unit rows alone can make a slight one.
VALLEY_DEPTH = 1.4
# And by this many standard errors more than that.
VALLEY_ERRORS = 2.5
# On clouds with no groups, Gaussian, skewed or heavy-tailed, the ratio of eigenvalues stays below.
CLOUD_RATIO = 1.5
CLOUD_ROWS = 1000
# Eigenvalues below this are as good as zero.
EIGENVALUE_FLOOR = 0.01
# Only so many of the first splits are worth the time of the second test.
MOST_CLOUDS = 30


class Valley(NamedTuple):
    """Counts in windows of one width: at the sparser of two groups' means, and midway."""

    peak: int
    middle: int

    def depth(self, n_tests: int = 1) -> float:
        """1 or more if the density dips by more than chance gives in the deepest of `n_tests`."""
        error = np.sqrt((VALLEY_ERRORS**2 + 2 * np.log(n_tests)) * self.peak)
        return float(self.peak / (VALLEY_DEPTH * self.middle + error + 1e-9))


def valley(first: np.ndarray, second: np.ndarray) -> Valley:
    """On the line between the means of two groups of points."""
    if min(len(first), len(second)) < 2:
        return Valley(0, 0)
    means, places = (first.mean(axis=0), second.mean(axis=0)), []
    for side, points in enumerate((first, second)):
        # Each point is left out of its own mean, or any split of noise would show a gap.
        own = (len(points) * means[side] - points) / (len(points) - 1)
        line = means[1 - side] - own
        along = np.einsum("ij,ij->i", points - own, line) / (squared_norms(line) + 1e-30)
        places.append(1 - along if side else along)
    low, middle, high = np.histogram(np.concatenate(places), [-0.25, 0.25, 0.75, 1.25])[0]
    return Valley(min(low, high), middle)


def _others_between(points: np.ndarray, norms: np.ndarray, sides: list[np.ndarray]) -> int:
    """How many points of neither side lie in the ball that has the sides' means as its poles."""
    first, second = (points[rows].mean(axis=0) for rows in sides)
    inside = norms - points @ (first + second) + first @ second < 0
    return int(inside.sum() - sum(inside[rows].sum() for rows in sides))


def _matched_cloud(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Gaussian points, given in turn the spreads of `points` and their distances from 0."""
    cloud = rng.standard_normal(points.shape, np.float32)
    spreads, lengths = points.std(axis=0), np.sort(np.sqrt(squared_norms(points)))
    for _ in range(4):
        cloud *= spreads / (cloud.std(axis=0) + 1e-30)
        cloud = unit_rows(cloud) * lengths[squared_norms(cloud).argsort().argsort(), None]
    return cloud


def _low_eigenvalues(points: np.ndarray) -> np.ndarray:
    """Of the neighbour graph's Laplacian, roughly: from the leading axes and their products."""
    graph, top = neighbor_graph(points, VOTERS), points[:, : VOTERS // 2]
    root, walk = np.sqrt(graph.sum(axis=1))[:, None], normalized(graph)
    block = np.hstack([points[:, :VOTERS], top * top, top * np.roll(top, 1, axis=1)]) * root
    for _ in range(VOTERS):
        block += 2 * (walk @ block)
    basis = np.linalg.qr(np.hstack([root, block]))[0]
    return 1 - np.linalg.eigvalsh(basis.T @ (walk @ basis))[::-1][1 : VOTERS + 1]


def clumping(points: np.ndarray, rng: np.random.Generator) -> float:
    """1 or more if the graph of `points` comes apart more easily than that of a matched cloud."""
    if len(points) < 3 * VOTERS:
        return 0.0
    points = points[rng.permutation(len(points))[:CLOUD_ROWS]]
    points = points - points.mean(axis=0)
    points = points @ np.linalg.eigh(points.T @ points)[1][:, ::-1]
    real, cloud = (_low_eigenvalues(x) for x in (points, _matched_cloud(points, rng)))
    return float(np.max((cloud + EIGENVALUE_FLOOR) / (real + EIGENVALUE_FLOOR)) / CLOUD_RATIO)


def split_support(
    linkage: np.ndarray, leaves: np.ndarray, points: np.ndarray, n_clusters: int, seed: int
) -> np.ndarray:
    """For each row of `linkage`: 1 or more if that split is supported, and NaN if it is untested.

    Those that make `n_clusters` are tested, some only for a valley. `leaves` has the leaf of
    each of `points`. A split above a valley is supported too, since its branch has groups. That
    valley must be beyond chance among all the branch's splits, and empty of other clusters too.
    """
    m, rng = len(linkage) + 1, np.random.default_rng(seed)
    order, norms = np.argsort(leaves, kind="stable"), squared_norms(points)
    members = dict(enumerate(np.split(order, np.cumsum(np.bincount(leaves, minlength=m))[:-1])))
    support, n_splits = np.full(2 * m - 1, np.nan), np.zeros(2 * m - 1, int)
    deepest = [Valley(0, 0)] * (2 * m - 1)
    for node, pair in enumerate(linkage[:, :2].astype(int), m):
        sides = [members.pop(child) for child in pair]
        members[node] = rows = np.concatenate(sides)
        if node < 2 * m - n_clusters:
            continue
        n_splits[node] = n_splits[pair].sum() + 1
        own = valley(*(points[side] for side in sides))
        deepest[node] = max((deepest[child] for child in pair), key=Valley.depth)
        found = max(own.depth(), deepest[node].depth(n_splits[node]))
        if own.depth() > max(1, deepest[node].depth()):
            filled = Valley(own.peak, own.middle + _others_between(points, norms, sides))
            deepest[node] = max(deepest[node], filled, key=Valley.depth)
        if found >= 1:
            support[node] = found
        elif node >= 2 * m - 1 - MOST_CLOUDS:
            support[node] = max(found, clumping(points[rows], rng))
    return support[m:]
