"""Graph-based multi-view clustering (Wang, Yang and Liu, IEEE TKDE 2020), on neighbour lists."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from viewknit.graph.components import within
from viewknit.graph.cuts import exact_groups
from viewknit.graph.laplacian import reciprocal
from viewknit.graph.weights import adaptive_weights, from_lists, union_of_lists, unit_sums
from viewknit.neighbors import Index, Neighbors, build_index, nearest_neighbors
from viewknit.runtime.progress import track
from viewknit.solvers.rank import learn_components
from viewknit.views import Matrix
from viewknit.views.standard import Standardizer, joined

# The more samples, the likelier that a stray pair is cheaper to cut off than a class. So a
# cluster needs one member for this many samples, which changes nothing at the paper's sizes.
SAMPLES_PER_MEMBER = 2000


@dataclass(frozen=True)
class GMCResult:
    labels: np.ndarray
    graph: sp.csr_array
    view_graphs: list[sp.csr_array]
    view_weights: np.ndarray
    embedding: np.ndarray
    history: dict[str, list[float]]


class ViewSearch:
    """One standardised view, searchable among the samples that have it."""

    def __init__(
        self,
        scaler: Standardizer,
        points: Matrix,
        present: np.ndarray,
        n_queries: int | None = None,
    ) -> None:
        self.n, self.rows = len(present), np.flatnonzero(present)
        self.points = points if present.all() else points[self.rows]
        self.index: Index | None = None
        self.tie = 0.0
        if len(self.rows) > 1:
            self.index = build_index(self.points, n_queries, scaler.by_row)
            self.tie = scaler.rounding(self.points)

    def lists(self, k: int, present: np.ndarray, queries: Matrix | None = None) -> Neighbors:
        """The k + 1 nearest, of `queries` or of the view's own rows. Absent rows tie at 0."""
        width = max(1, min(k + 1, len(self.rows) - 1))
        indices = np.zeros((len(present), width), np.int32)
        distances = np.zeros((len(present), width))
        if self.index and present.any():
            found = (
                nearest_neighbors(self.points, width, self.index)
                if queries is None
                else self.index.query(queries[present], width)
            )
            indices[present], distances[present] = self.rows[found.indices], found.distances
        return Neighbors(indices, distances)


def gmc(
    searches: Sequence[ViewSearch],
    points: Sequence[Matrix],
    present: np.ndarray,
    n_clusters: int,
    k: int,
    max_rounds: int,
) -> GMCResult:
    """min Σᵥ Σᵢⱼ ‖xᵢᵛ − xⱼᵛ‖² sᵢⱼᵛ + β Σᵥ ‖Sᵛ‖² + Σᵥ wᵥ ‖U − Sᵛ‖² + 2λ tr(Fᵀ L_U F).

    The rows of each view's graph Sᵛ and of the fused graph U lie on the simplex, and the clusters
    are U's components. The step for U is the one in the authors' program.
    """
    m, rows = len(searches), np.arange(len(present))[:, None]
    lists = [searches[v].lists(k, present[:, v]) for v in track(range(m), "finding neighbours")]
    candidates, slots = union_of_lists([found.indices for found in lists])
    S = [adaptive_weights(found.distances, s.tie) for found, s in zip(lists, searches, strict=True)]
    # Where a sample's neighbours all tie, their order is chance, and U must not bring them back.
    has_edges = np.column_stack([graph.any(axis=1) for graph in S])
    share = reciprocal(present.sum(axis=1, keepdims=True).astype(float))
    w = np.full(m, 1 / m)

    def total() -> np.ndarray:
        summed = np.zeros(candidates.shape)
        for v in range(m):
            summed[rows, slots[v]] += S[v]
        return summed

    def step(U: np.ndarray, repulsion: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        squares = np.einsum("ij,ij->i", U, U)
        for v, (_, e) in enumerate(lists):
            u = U[rows, slots[v]]
            S[v] = adaptive_weights(e - 2 * w[v] * u) * has_edges[:, [v]]
            gaps = squares + np.einsum("ij,ij->i", S[v], S[v] - 2 * u)
            # A sample that lacks the view counts with the mean gap of those that have it.
            squared_norm = len(U) * gaps[present[:, v]].mean() if present[:, v].any() else np.inf
            w[v] = 0.5 / np.sqrt(np.clip(squared_norm, 1e-8 if m > 1 else 0.25, 1e12))
        summed = total()
        pull = (present / (2 * m * w)).sum(axis=1, keepdims=True)
        return share * (summed - repulsion * pull), summed > 0

    learned = learn_components(
        candidates, unit_sums(total()), n_clusters, step, max_rounds=max_rounds
    )
    smallest = min(k, len(present) // SAMPLES_PER_MEMBER)
    labels = exact_groups(learned.graph, n_clusters, lambda: joined(points), smallest)
    view_graphs = [from_lists(found.indices, graph) for found, graph in zip(lists, S, strict=True)]
    # A view without edges sits close to a sparse U, but contributed nothing to it.
    credit = w * has_edges.any(axis=0) if has_edges.any() else w
    return GMCResult(
        labels,
        within(learned.graph, labels),
        view_graphs,
        credit / credit.sum(),
        learned.embedding,
        learned.history,
    )


def edges_to(
    searches: Sequence[ViewSearch], points: Sequence[Matrix], present: np.ndarray, k: int
) -> list[sp.csr_array]:
    """Rows of each Sᵛ for samples outside the fit."""
    graphs = []
    for v, search in enumerate(searches):
        indices, distances = search.lists(k, present[:, v], points[v])
        weights = adaptive_weights(distances, search.tie)
        # Tied neighbours, unless they are copies of the sample, count only as a last resort.
        tied = present[:, v] & ~weights.any(axis=1) & (search.index is not None)
        weights[tied] = 1e-6
        graphs.append(from_lists(indices, weights.astype(np.float32), search.n))
    return graphs
