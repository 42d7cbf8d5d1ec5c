"""Weighing views without labels: a view is worth what its neighbours tell about the others."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import scipy.sparse as sp

from viewknit.graph.laplacian import reciprocal, transitions
from viewknit.graph.weights import neighbor_graph
from viewknit.neighbors import Neighbors, nearest_neighbors
from viewknit.runtime.threads import thread_map
from viewknit.solvers.fused.networks import community_points, two_steps
from viewknit.solvers.fused.tables import (
    Coordinates,
    TableMap,
    on_sphere,
    prepared,
    table_sphere,
)
from viewknit.solvers.landmarks import VOTERS, choose_landmarks
from viewknit.views import Matrix
from viewknit.views.discrete import category_owners
from viewknit.views.matrices import with_values
from viewknit.views.prepare import fit_preparation
from viewknit.views.schema import Samples
from viewknit.views.standard import NARROWEST

# Enough for the weights to be steady to a hundredth or two.
WEIGHING_ROWS = 2000
# Standard errors by which a likeness must exceed 0. Neighbours share errors, so this is high.
SIGNIFICANCE = 5
# Below this agreement between views, each one's own structure starts to count.
WEAK_AGREEMENT = 0.05
# A table is mostly noise if less of its variance than this is in its structure, or in other views.
CLEAR_TABLE = 0.2
# Over this range of kernel alignment, two views go from counting twice to counting once.
COPY_ALIGNMENT = (0.8, 0.93)
# Above this alignment, a view adds nothing to an earlier one but a stand-in where that is absent.
SAME_VIEW = 0.998
# With fewer edges than this, finding no structure does not show that a network is noise.
FEWEST_EDGES = 500
# Scrambling cannot show the structure of a table of a few columns, so it is granted this much.
NARROW_STRUCTURE = 0.01
# A view is never dropped altogether: it may be the only one that some samples have.
LEAST_WEIGHT = 1e-3
# A view with a smaller share than this is not worth a neighbour search.
NEGLIGIBLE = 0.02
# Where like links to like, likeness fades with each step. Cliques keep it level, so allow for that.
LEAST_FADING = 0.9
# The share of a network's edges that is hidden to test it. A few columns test as well as many.
HIDDEN_EDGES, TESTED_COLUMNS = 0.1, 8


def likeness(neighbors: sp.csr_array, rows: np.ndarray, view: Coordinates) -> tuple[float, float]:
    """How alike `rows` and their neighbours' mean are in `view`, with the standard error."""
    reach = neighbors @ view.present
    usable = view.present[rows] & (reach > 0)
    sums = np.einsum("ij,ij->i", view.points[rows], neighbors @ view.points)
    return _mean_and_error(sums[usable] / reach[usable])


def _mean_and_error(values: np.ndarray) -> tuple[float, float]:
    if len(values) < 2:
        return 0.0, 0.0
    return float(values.mean()), float(values.std() / np.sqrt(len(values)))


def links_unlike(graph: sp.csr_array, rows: np.ndarray, tables: Sequence[Coordinates]) -> bool:
    """Whether neighbours are unlike, or less alike than nodes that share a neighbour are.

    Axes count by their squared variance, so that the tables' main groups decide. Web pages that
    link are of one site, yet of different kinds.
    """
    products = np.zeros((2, len(rows)))
    for points, _ in tables:
        own = points[rows] * points[rows].var(axis=0) ** 2
        around = (
            transitions(graph[rows].astype(np.float32)) @ points,
            two_steps(graph, rows, points),
        )
        products += np.einsum("ij,sij->si", own, around)
    near, near_error = _mean_and_error(products[0, products[0] != 0])
    (first, _), (second, error) = map(_mean_and_error, products[:, products[1] != 0])
    rises = second > SIGNIFICANCE * error and first < LEAST_FADING * second
    return rises or near < -SIGNIFICANCE * near_error


def unseen_likeness(graph: sp.csr_array, rng: np.random.Generator) -> tuple[float, float]:
    """How alike the ends of hidden edges are in the other edges' communities; 0 by chance."""
    edges = sp.triu(graph, format="coo")
    hidden = rng.random(edges.nnz) < HIDDEN_EDGES
    seen = sp.csr_array((edges.data * ~hidden, edges.coords), shape=graph.shape)
    points, _ = community_points(seen + seen.T, int(rng.integers(2**31)), TESTED_COLUMNS)
    tested = rng.permutation(np.flatnonzero(hidden))[:WEIGHING_ROWS]
    return _mean_and_error(np.einsum("ij,ij->i", *(points[end[tested]] for end in edges.coords)))


def scrambled(table: Matrix, owners: np.ndarray, rng: np.random.Generator) -> Matrix:
    """The same values with no structure: each column is shuffled, and each category as a whole."""
    n, categories = table.shape[0], np.flatnonzero(np.bincount(owners[owners >= 0]) > 1)
    if not sp.issparse(table):
        shuffled = rng.permuted(table, axis=0)
        for category in categories:
            shuffled[:, owners == category] = table[:, owners == category][rng.permutation(n)]
        return shuffled
    cells = table.tocoo()
    rows = rng.integers(n, size=table.nnz)
    for category in categories:
        held = owners[cells.col] == category
        rows[held] = rng.permutation(n)[cells.row[held]]
    return sp.csr_array((cells.data.astype(np.float32), (rows, cells.col)), shape=table.shape)


class Weighing:
    """The views' neighbours on a sample of the landmarks.

    `landmarks` are rows of `views`, the tables' coordinates. `tables` are the landmarks' own rows,
    unprepared. `unlike` marks the networks that link unlike samples, which get next to no weight:
    their edges count once there are groups, by which groups they join. `clarity` falls from 1 for
    a table that agrees with a network and yet is mostly noise. `found` are each table's `k` or more
    nearest among the `chosen` landmarks.
    """

    def __init__(
        self,
        views: Sequence[Coordinates],
        landmarks: np.ndarray,
        tables: Sequence[Matrix],
        maps: Sequence[TableMap],
        samples: Samples,
        seed: int,
        k: int,
    ) -> None:
        self.tables, self.maps, self.networks = tables, maps, samples.graphs
        self.descriptions, self.seed, self.k = samples.descriptions, seed, max(k, VOTERS)
        linked = samples.present[:, len(tables) :].T.astype(np.float32)
        self.views = [*views, *(Coordinates(np.zeros_like(has)[:, None], has) for has in linked)]
        present = np.column_stack([view.present[landmarks] for view in self.views])
        self.chosen = choose_landmarks(present, WEIGHING_ROWS, seed)
        self.rows, self.rng = landmarks[self.chosen], np.random.default_rng(seed)
        self.unlike = np.array([links_unlike(g, self.rows, views) for g in self.networks], bool)
        self.clarity = np.ones(len(tables))
        self.found: dict[int, Neighbors] = {}
        self._structures: dict[int, float] = {}

    def communities(self, network: int) -> Coordinates:
        """A network's own coordinates. They are slow to find, and often not needed."""
        v = len(self.tables) + network
        if self.views[v].points.shape[1] == 1:
            self.views[v] = community_points(self.networks[network], self.seed)
        return self.views[v]

    def structure(self, v: int) -> float:
        """How much more alike view v's neighbours are than by chance; 0 unless surely so."""
        if v not in self._structures:
            excess, error = (
                self._over_scrambled(v)
                if v < len(self.tables)
                else unseen_likeness(self.networks[v - len(self.tables)], self.rng)
            )
            self._structures[v] = excess * (excess > SIGNIFICANCE * error)
        return self._structures[v]

    def weights(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights, and the agreement aᵥᵤ: how much of view u v's neighbours predict."""
        n_tables, every = len(self.tables), range(len(self.views))
        if len(self.views) == 1:
            return np.ones(1), np.ones((1, 1))
        for network in range(len(self.networks) if len(self.networks) > 1 else 0):
            self.communities(network)
        alike, errors = np.array(thread_map(self._likenesses, every)).transpose(2, 0, 1)
        own = alike.diagonal().copy()
        # If either of two views surely predicts the other, they are related.
        related = alike > SIGNIFICANCE * errors
        agreement = (alike * (related | related.T) * reciprocal(own)).clip(0, 1)
        # A network's coordinates show only part of it, so its edges speak for both directions.
        agreement[:n_tables, n_tables:] = agreement[n_tables:, :n_tables].T
        agreement[every[n_tables:], every[n_tables:]] = 1
        copies, originals = self._copies()
        counts = np.r_[np.ones(n_tables, bool), ~self.unlike]
        multiplicity = (copies @ originals).clip(1)
        worth = ((1 - copies) * agreement / multiplicity) @ (originals & counts) * counts
        # A network will be given the tables' coordinates, smoothed, and so speaks for both.
        worth[n_tables:] *= 2
        if worth[n_tables:].any():
            # A network finds the trace of its groups in a table whose own rows could not show them.
            for v, shown in enumerate((alike - np.diag(own)).max(axis=0)[:n_tables]):
                if shown < CLEAR_TABLE:
                    self.clarity[v] = np.clip((shown + self.structure(v)) / CLEAR_TABLE, 0, 1)
            worth[:n_tables] *= self.clarity
        if worth.max() < WEAK_AGREEMENT:
            structure = np.array([self.structure(v) for v in every]) * counts
            structure[:n_tables] += [
                NARROW_STRUCTURE * (t.shape[1] < NARROWEST) for t in self.tables
            ]
            worth = worth + structure * (1 - worth.max() / WEAK_AGREEMENT)
        if not worth.any():
            untested = [0 < g.nnz < 2 * FEWEST_EDGES or not n_tables for g in self.networks]
            worth = np.r_[own[:n_tables] > 0, untested] * counts + 1e-9
        # Agreement is mutual, and so cannot tell which of two views is the noisier.
        signals = [how.signal + 1e-9 for how in self.maps]
        worth[:n_tables] *= np.array(signals) / max(signals, default=1)
        weights = np.maximum(worth, LEAST_WEIGHT * worth.max()) / multiplicity
        weights[~(originals & counts)] *= 1e-9
        return weights / weights.sum(), agreement

    def _likenesses(self, v: int) -> list[tuple[float, float]]:
        """Of view v's neighbours, in each view."""
        if v >= len(self.tables):
            neighbors = self.networks[v - len(self.tables)][self.rows]
        else:
            view = self.views[v].take(self.rows)
            if view.varied.sum() > 1:
                self.found[v] = nearest_neighbors(view.points[view.varied], self.k)
            graph = neighbor_graph(view.points, VOTERS, view.varied, found=self.found.get(v))
            shape = len(self.rows), len(self.views[v].points)
            neighbors = sp.csr_array((graph.data, self.rows[graph.indices], graph.indptr), shape)
        neighbors = with_values(neighbors, neighbors.data.astype(np.float32))
        return [likeness(neighbors, self.rows, view) for view in self.views]

    def _over_scrambled(self, v: int) -> tuple[float, float]:
        """How much more alike neighbours are in table v than in a scrambled copy, and the error."""
        table = self.tables[v][self.chosen[self.views[v].present[self.rows]]]
        if (n := table.shape[0]) < 2:
            return 0.0, 0.0
        kind = self.maps[v].preparation.kind
        about = self.descriptions[v]
        everyone = np.ones(n, bool)

        def own_likeness(table: Matrix) -> tuple[float, float]:
            # With its noise taken off, the copy would keep a few axes and so look structured.
            how = replace(fit_preparation(table, everyone, kind, about=about), noise=0.0)
            view = prepared(how, table, everyone)
            view = on_sphere(table_sphere(how, view.points[view.present]), view)
            around = transitions(neighbor_graph(view.points, VOTERS, view.varied)) @ view.points
            # Less each row's own length, which in a narrow table would make up most of the error.
            steps = np.einsum("ij,ij->i", view.points, around - view.points)
            return _mean_and_error(steps[view.varied])

        real, error = own_likeness(table)
        owners = category_owners(table, kind, about)
        return real - own_likeness(scrambled(table, owners, self.rng))[0], error

    def _copies(self) -> tuple[np.ndarray, np.ndarray]:
        """How far each pair of views are copies, and a mask of those that repeat no earlier one.

        It goes by centred kernel alignment, which is 1 if one view is a rotation of the other.
        """
        views = [view.take(self.rows) for view in self.views]
        alignment, originals = np.eye(len(views)), np.ones(len(views), bool)
        for v, u in combinations(range(len(views)), 2):
            both = views[v].present & views[u].present
            first, second = views[v].points[both], views[u].points[both]
            sizes = np.linalg.norm(first.T @ first) * np.linalg.norm(second.T @ second)
            if sizes and 2 * both.sum() > len(both):
                alignment[v, u] = alignment[u, v] = np.linalg.norm(first.T @ second) ** 2 / sizes
            covered = self.views[v].present[self.views[u].present].all()
            originals[u] &= not (alignment[v, u] > SAME_VIEW and covered)
        return np.interp(alignment, COPY_ALIGNMENT, (0, 1)), originals


def with_fixed(learned: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """The weights that are not NaN in `fixed` stand, and the learned ones share what they leave."""
    free = np.isnan(fixed)
    if not free.any():
        return fixed / fixed.sum()
    return np.where(free, learned * (1 - np.nansum(fixed)) / learned[free].sum(), fixed)
