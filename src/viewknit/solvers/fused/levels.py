"""Which levels of a tree are worth looking at."""

from itertools import pairwise

import numpy as np

from viewknit.graph.components import indicators
from viewknit.graph.hierarchy import leaves_under, nodes_at
from viewknit.views.matrices import squared_norms, unit_rows
from viewknit.views.selection import largest

# Modularity and the silhouette alone lean to too many clusters, and the variance ratio to too few.
VARIANCE_POWER = 0.25
# Fewer samples to a cluster than this are not offered as a level.
SMALLEST_MEAN_SIZE = 4
FINEST_LEVEL, LEVEL_STEP = 120, 1.1
MOST_LEVELS = 6
# A fall in height by this factor within this many splits is a cliff.
CLIFF, CLIFF_WIDTH = 5, 3

MEASURES = ("k", "score", "modularity", "silhouette", "variance_ratio")
Evidence = dict[str, list[float]]


class Levels:
    """Scores the cuts of some trees from their leaves alone, so a level costs nothing per sample.

    Parameters
    ----------
    flow : ndarray of shape (n_leaves, n_leaves)
    leaves : ndarray of shape (n_landmarks,)
    embedding : ndarray of shape (n_landmarks, n_dimensions)
    trees : sequence of linkages over the leaves
    """

    def __init__(
        self, flow: np.ndarray, leaves: np.ndarray, embedding: np.ndarray, trees: list[np.ndarray]
    ) -> None:
        self.trees, self.n_samples, volumes = trees, len(leaves), flow.sum(axis=1)
        root = np.sqrt(volumes)
        self.eigenvalues, vectors = np.linalg.eigh(-flow / np.outer(root, root))
        self.eigenvectors, self.volumes = vectors.astype(np.float32), volumes.astype(np.float32)
        self.under = under = np.array([leaves_under(tree) for tree in trees])
        centred = embedding - embedding.mean(axis=0)
        mass, inside = under @ self.volumes, np.vecdot(under @ flow.astype(np.float32), under)
        sums, self.total = under @ (indicators(leaves).T @ centred), squared_norms(centred).sum()
        between = np.vecdot(sums, sums) / (under @ np.bincount(leaves).astype(np.float32))
        # For each node of each tree: all that does not depend on the level it is part of.
        self.parts = np.array([mass, inside, between])

    def measure(self, count: int) -> np.ndarray:
        """Rows for each tree's modularity, silhouette, variance ratio and highest silhouette.

        The silhouette is taken in the leaves' lowest eigenvectors, from the two nearest centres.
        The variance ratio is that of Caliński and Harabasz (1974), in the embedding.
        """
        each = np.arange(len(self.trees))[:, None]
        nodes = np.array([nodes_at(tree, count) for tree in self.trees])
        members, (mass, inside, between) = self.under[each, nodes], self.parts[:, each, nodes]
        points = unit_rows(self.eigenvectors[:, :count])
        centres = members @ (points * self.volumes[:, None]) / mass[..., None]
        squares = 1 + np.vecdot(centres, centres)[..., None] - centres @ (2 * points.T)
        nearest = squares.min(axis=1)
        squares[squares == nearest[:, None]] = 4
        silhouettes = 1 - np.sqrt(np.maximum(nearest, 1e-6) / np.maximum(squares.min(axis=1), 1e-6))
        # A leaf alone is its own centre, so the score is capped by how well edges stay inside.
        caps, between = (np.sqrt(inside / mass)[:, None] @ members)[:, 0], between.sum(axis=1)
        within = np.maximum(self.total - between, 1e-6 * self.total + 1e-30)
        return np.array(
            [
                np.maximum((inside - mass**2).sum(axis=1), 0),
                np.minimum(silhouettes, caps) @ self.volumes,
                between / (count - 1) / within * (self.n_samples - count),
                caps @ self.volumes,
            ]
        )

    def _counts(self) -> list[int]:
        """One in each step of a tenth, where the eigenvalues' gap is widest."""
        most = min(
            FINEST_LEVEL, len(self.volumes) - 1, max(2, self.n_samples // SMALLEST_MEAN_SIZE)
        )
        steps = np.r_[2 * LEVEL_STEP ** np.arange(50), np.inf].clip(2, most + 1).astype(int)
        gaps = np.diff(self.eigenvalues, prepend=0)
        return [int(low + gaps[low:high].argmax()) for low, high in pairwise(np.unique(steps))]

    def evidence(self, fewest: int, given: int | None) -> Evidence:
        """Levels from 2 up, with those two among them, each as the tree that scores best has it.

        They end where no silhouette could bring the score to half of the best from `fewest` up.
        """
        wanted = {count for count in (fewest, given) if count and 1 < count < len(self.volumes)}
        rows, best, hope = [], 0.0, np.inf
        for count in sorted({*self._counts(), *wanted}):
            if hope >= best / 2 or count in wanted:
                parts = self.measure(count)
                scores, hopes = parts[0] * parts[[1, 3]] * parts[2] ** VARIANCE_POWER
                rows.append((count, float(scores.max()), *parts[:3, scores.argmax()].tolist()))
                best, hope = max(best, scores.max() * (count >= fewest)), hopes.max()
        return {name: [row[at] for row in rows] for at, name in enumerate(MEASURES)}


def clear_groups(linkage: np.ndarray) -> int:
    """The finest level before a cliff in the heights of a tree, or 1. No choice should be coarser.

    Rare groups add next to nothing to a level's score, however clear they are. But splits of groups
    are far lighter than the slices that follow them, while in a continuum they change gradually.
    """
    heights = np.minimum.accumulate(linkage[::-1, 2])[: len(linkage) // 2]
    cliffs = np.flatnonzero(heights[:-CLIFF_WIDTH] > CLIFF * heights[CLIFF_WIDTH:])
    return int(cliffs[-1]) + 2 if len(cliffs) else 1


def notable(evidence: Evidence, chosen: int) -> Evidence:
    """The `chosen` level, and those whose score or silhouette is the best within half an octave."""
    counts, scores = np.array(evidence["k"]), np.array(evidence["score"])
    near = abs(np.log2(counts / counts[:, None])) <= 0.5
    near |= abs(counts - counts[:, None]) == 1
    worth = np.where(counts == chosen, np.inf, 0)
    # Near the leaves, the silhouette rises again for no good reason.
    silhouettes = np.array(evidence["silhouette"]) * (2 * scores > scores.max(initial=0))
    for measure in (scores, silhouettes):
        worth += scores * (measure >= (measure * near).max(axis=1, initial=1e-9))
    kept = largest(worth, min(MOST_LEVELS, int(np.count_nonzero(worth))))
    return {name: [values[at] for at in kept] for name, values in evidence.items()}
