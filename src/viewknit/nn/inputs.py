"""From samples to what the networks read: dense tables, and graphs that new samples can join."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from viewknit.graph.laplacian import reciprocal, scaled
from viewknit.graph.weights import from_lists, gaussian_weights
from viewknit.neighbors import Neighbors, build_index, nearest_neighbors
from viewknit.runtime import InputError, saved
from viewknit.runtime.threads import thread_map
from viewknit.solvers.fused.tables import table_sphere
from viewknit.views import Matrix, Views
from viewknit.views.blocks import spaced_rows, take_rows
from viewknit.views.matrices import column_means, dense, filled, squared_norms, unit_rows, values_of
from viewknit.views.prepare import Preparation, fit_preparations
from viewknit.views.schema import Samples

SCALINGS = ("auto", "unit", "none")
_LARGEST_VALUE = 1e12


def feature_tables(samples: Samples) -> list[Matrix]:
    """The tables; or, where there are only networks, each node's links."""
    return [take_rows(table) for table in samples.features or samples.tables]


def column_count(views: Views, scaling: str, dims: int) -> int:
    """At most how many columns the networks will read."""
    widths = [table.shape[1] for table in views.features or views.graphs]
    return sum(min(width, dims) if scaling == "auto" else width for width in widths)


def is_discrete(table: Matrix) -> bool:
    """Whether the table holds counts or marks, mostly zero, judged on a few thousand rows."""
    rows = spaced_rows(table, 2000)
    values = values_of(rows)[values_of(rows) != 0]
    values = values[np.isfinite(values)]
    return bool(len(values) < np.prod(rows.shape) / 2 and (values % 1 == 0).all())


def neighbor_count(n_neighbors: int | None, n: int, n_groups: int) -> int:
    """Ten by default, or fewer where that would reach beyond a third of an average group."""
    return n_neighbors or int(np.clip(n // (3 * n_groups), 1, 10))


@saved
@dataclass(frozen=True)
class InputScaler:
    """Makes one table dense and single-precision, with zeros for samples that lack it.

    Prepared rows are drawn part of the way to length 1. All the way, a dominant class, which lies
    around the centre, would be scattered over the whole sphere.
    """

    preparation: Preparation | None
    means: np.ndarray | None
    unit: bool

    @classmethod
    def prepared(
        cls, preparation: Preparation, table: Matrix, present: np.ndarray, whiten: bool
    ) -> "InputScaler":
        # In single precision, a row's rounding would depend on its place among the others.
        axes = preparation.axes.astype(float)
        if whiten:
            axes = (
                axes
                @ table_sphere(preparation, preparation.transform(table, present)[present]).axes
            )
        return cls(replace(preparation, axes=axes), None, False)

    def transform(self, table: Matrix, present: np.ndarray) -> np.ndarray:
        if self.preparation is not None:
            points = self.preparation.transform(table, present)
            points = points / np.sqrt((squared_norms(points)[:, None] + 1) / 2)
        else:
            points = dense(filled(table, np.asarray(self.means))) * present[:, None].astype(float)
        points = unit_rows(points) if self.unit else points
        if abs(points).max() > _LARGEST_VALUE:
            raise InputError(
                f"a view holds values beyond {_LARGEST_VALUE:g}, whose squares overflow in "
                "training. Rescale it, or fit with scaling='auto'"
            )
        return points.astype(np.float32)


def fit_scalers(
    samples: Samples, scaling: str, dims: int, whiten: bool = False
) -> list[InputScaler]:
    tables, present = feature_tables(samples), samples.present
    if scaling != "auto":
        means = map(column_means, tables, present.T)
        return [InputScaler(None, own, scaling == "unit") for own in means]
    preparations = fit_preparations(tables, present, samples.descriptions, dims=dims)
    return thread_map(
        lambda v: InputScaler.prepared(preparations[v], tables[v], present[:, v], whiten),
        range(len(tables)),
    )


def scaled_tables(scalers: list[InputScaler], samples: Samples) -> list[np.ndarray]:
    views = enumerate(zip(scalers, feature_tables(samples), strict=True))
    return [scaler.transform(table, samples.present[:, v]) for v, (scaler, table) in views]


@saved
@dataclass(frozen=True)
class NeighborRule:
    """Links samples to their k most similar training samples in one table.

    With `dot`, similarity is the dot product and edges weigh 1. Otherwise they weigh
    exp(−‖xᵢ − xⱼ‖²/t); a `t` of None is each sample's mean squared distance to its neighbours.
    """

    points: np.ndarray
    present: np.ndarray
    k: int
    dot: bool = False
    t: float | None = np.inf

    def graph(self) -> sp.csr_array:
        """Symmetric: an edge that either end chose."""
        n, rows = len(self.points), np.flatnonzero(self.present)
        if len(rows) < 2:
            return sp.csr_array((n, n), dtype=np.float32)
        points = self.points[rows]
        if self.dot:
            index = build_index(_lifted(points))
            found = nearest_neighbors(_padded(points), self.k, index)
        else:
            found = nearest_neighbors(points, self.k)
        chosen = self._edges(found, points, self.present)
        return sp.csr_array(chosen.maximum(chosen.T))

    def links(self, queries: np.ndarray, present: np.ndarray) -> sp.csr_array:
        points, queries = self.points[self.present], queries[present]
        if not len(points) or not len(queries):
            return sp.csr_array((len(present), len(self.points)), dtype=np.float32)
        index = build_index(_lifted(points) if self.dot else points, len(queries))
        found = index.query(_padded(queries) if self.dot else queries, min(self.k, len(points)))
        return self._edges(found, queries, present)

    def _edges(self, found: Neighbors, queries: np.ndarray, present: np.ndarray) -> sp.csr_array:
        indices, squares = found
        lists = np.zeros((len(present), indices.shape[1]), np.int32)
        weights = np.zeros(lists.shape, np.float32)
        lists[present] = np.flatnonzero(self.present)[indices]
        if self.dot:
            weights[present] = 1
        elif self.t is None:
            weights[present] = gaussian_weights(squares)
        else:
            weights[present] = np.exp(-squares / self.t)
        # Among copies, as in a constant view or empty documents, any choice would be arbitrary.
        farthest = self.points[lists[present, -1]]
        arbitrary = np.isclose(farthest, queries, atol=0).all(axis=1)
        if self.dot:
            arbitrary |= ~queries.any(axis=1)
        weights[np.flatnonzero(present)[arbitrary]] = 0
        return from_lists(lists, weights, len(self.points))


def links(
    rules: list[NeighborRule], tables: list[np.ndarray], present: np.ndarray
) -> list[sp.csr_array]:
    """New samples' edges to the training samples, by table."""
    return thread_map(lambda v: rules[v].links(tables[v], present[:, v]), range(len(rules)))


def _lifted(points: np.ndarray) -> np.ndarray:
    """One more column makes all lengths equal, so that the nearest has the largest dot product."""
    squares = squared_norms(points)
    return np.column_stack([points, np.sqrt(squares.max() - squares)])


def _padded(queries: np.ndarray) -> np.ndarray:
    return np.pad(queries, ((0, 0), (0, 1)))


def without_weak_edges(graph: sp.csr_array, min_shared: int) -> sp.csr_array:
    """Only the edges whose ends have at least `min_shared` neighbours in common."""
    if not min_shared:
        return graph
    linked = (graph != 0).astype(np.float32)
    return sp.csr_array(graph.multiply(linked @ linked >= min_shared))


@saved
@dataclass(frozen=True)
class Normalizer:
    """Â = D^-½ (A + λI) D^-½, or D⁻¹(A + λI) if `by_rows`, where λ is `loop` mean edges."""

    degrees: np.ndarray
    loop: float
    by_rows: bool

    @classmethod
    def fit(cls, graph: sp.csr_array, loop: float = 1, by_rows: bool = False) -> "Normalizer":
        loop *= float(graph.data.mean(dtype=float)) if graph.nnz else 1.0
        return cls(graph.sum(axis=1, dtype=float) + loop, loop, by_rows)

    def transform(self, graph: sp.csr_array) -> sp.csr_array:
        looped = graph + self.loop * sp.eye_array(graph.shape[0])
        return self._scaled(sp.csr_array(looped), self.degrees, self.degrees).astype(np.float32)

    def attach(self, links: sp.csr_array) -> sp.csr_array:
        """New samples' rows of Â. Their columns follow the training samples'."""
        looped = sp.hstack([links, self.loop * sp.eye_array(links.shape[0])], format="csr")
        degrees = looped.sum(axis=1)
        return self._scaled(looped, degrees, np.concatenate([self.degrees, degrees]))

    def _scaled(self, graph: sp.csr_array, rows: np.ndarray, columns: np.ndarray) -> sp.csr_array:
        if self.by_rows:
            return scaled(graph, reciprocal(rows))
        return scaled(graph, reciprocal(np.sqrt(rows)), reciprocal(np.sqrt(columns)))


def extended(graph: sp.csr_array, new_rows: sp.csr_array) -> sp.csr_array:
    """New samples read from training samples and never the reverse, so each is judged alone."""
    shape = (graph.shape[0], new_rows.shape[1])
    widened = sp.csr_array((graph.data, graph.indices, graph.indptr), shape=shape)
    return sp.vstack([widened, new_rows], format="csr")
