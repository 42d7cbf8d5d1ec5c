"""The estimator for graph-based multi-view clustering."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from viewknit.estimators.base import Fit
from viewknit.estimators.clusterer import Clusterer
from viewknit.estimators.memory import scaling_bytes, search_bytes
from viewknit.estimators.result import Result
from viewknit.estimators.settings import Rule, one_of, optional, whole
from viewknit.graph.components import by_size, own_share, weight_by_group, within
from viewknit.graph.laplacian import transitions
from viewknit.graph.weights import fuse, symmetric
from viewknit.runtime import saved
from viewknit.solvers.gmc import GMCResult, ViewSearch, edges_to, gmc
from viewknit.solvers.landmarks import (
    choose_landmarks,
    distinct_rows,
    over_all,
    with_rows,
)
from viewknit.views import Matrix, Views
from viewknit.views.blocks import map_blocks, stack, take_rows
from viewknit.views.schema import Samples
from viewknit.views.standard import Standardizer

DENSE_LANDMARKS = 100_000
# Sparse search is exact, so its time is quadratic.
SPARSE_LANDMARKS = 20_000


@saved
@dataclass(frozen=True)
class GMCPredictor:
    """The standardised samples that were solved for, and their clusters."""

    scalers: list[Standardizer]
    points: list[Matrix]
    present: np.ndarray
    labels: np.ndarray

    def searches(self, n_queries: int) -> list[ViewSearch]:
        views = zip(self.scalers, self.points, self.present.T, strict=True)
        return [ViewSearch(*view, n_queries) for view in views]

    def scalings(self, names: tuple[str, ...]) -> dict[str, str]:
        steps = ("standardized" if scaler.by_row else "none" for scaler in self.scalers)
        return dict(zip(names, steps, strict=True))

    def place(
        self, samples: Samples, searches: list[ViewSearch], k: int, keep_edges: bool = True
    ) -> tuple[np.ndarray, list[sp.csr_array]]:
        place = partial(_place_block, self.scalers, searches, self.labels, k, keep_edges)
        parts = map_blocks(place, [*samples.tables, samples.present], "placing samples")
        labels, *graphs = (stack(column) for column in zip(*parts, strict=True))
        return labels, graphs


class GMC(Clusterer):
    """Graph-based multi-view clustering.

    Learns a graph per view, a weight per view, and a fused graph whose connected components are
    the clusters. A component with under one sample in 2,000, and under `n_neighbors`, is not
    counted as one. A network counts as a table of each node's links.

    Parameters
    ----------
    n_clusters : int
    n_neighbors : int
    max_iter : int
        Rounds of the loop. If they end with another number of components, the smallest are
        joined to their nearest, or the weakest are cut.
    standardize : "auto" or bool
        Standardise each sample within each view; "auto" skips views of up to three columns.
    n_landmarks : int or None
        With more samples than this, solve for this many and attach the others by their own
        neighbours. None means 100,000, or 20,000 if a view is sparse.
    device : {"cpu", "cuda", "auto"}
    random_state, n_jobs, verbose
        As in scikit-learn, but all cores are used by default. Only landmarks are random.

    Attributes
    ----------
    labels_, graph_, view_graphs_, view_weights_, embedding_
    confidence_ : ndarray of shape (n_samples,)
        The share of a sample's edges in the views' graphs that stay in its cluster.
    history_ : dict of lists
        The penalty λ, the number of components and the change of the graph, by round.
    converged_ : bool
        Whether the loop itself reached `n_clusters` components.

    References
    ----------
    Wang, Yang and Liu, "GMC: Graph-based Multi-view Clustering", IEEE TKDE 2020.

    Examples
    --------
    >>> import numpy as np, viewknit as vk
    >>> rng, y = np.random.default_rng(0), np.arange(90) % 3
    >>> views = [5 * np.eye(3, width)[y] + rng.normal(size=(90, width)) / 2 for width in (8, 5)]
    >>> np.bincount(vk.GMC(3).fit_predict(views)).tolist()
    [30, 30, 30]
    """

    _predicts_with = GMCPredictor
    _rules: ClassVar[dict[str, Rule]] = {
        "n_clusters": whole(),
        "n_neighbors": whole(),
        "max_iter": whole(),
        "standardize": one_of("auto", True, False),
        "n_landmarks": optional(whole(2)),
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_neighbors: int = 15,
        max_iter: int = 20,
        standardize: bool | str = "auto",
        n_landmarks: int | None = None,
        device: str = "cpu",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.max_iter = max_iter
        self.standardize = standardize
        self.n_landmarks = n_landmarks
        self.device = device
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _corrects_batches(self) -> bool:
        return False

    def _landmark_count(self, tables: tuple[Matrix, ...]) -> int:
        default = SPARSE_LANDMARKS if any(map(sp.issparse, tables)) else DENSE_LANDMARKS
        return self.n_landmarks or default

    def memory_needed(self, views: Views) -> float:
        tables, edges = (*views.features, *views.graphs), len(views.names) * self.n_neighbors
        count = min(len(views), self._landmark_count(tables))
        # Rows are standardised in double precision, and each view's index holds them twice more.
        solving = 1.3 * scaling_bytes(views, count) + count * 150 * edges
        solving += search_bytes(count, any(map(sp.issparse, tables)))
        return solving + len(views) * (70 * edges + 30 * self.n_clusters)

    def _fit(self, samples: Samples) -> Fit:
        tables = samples.tables
        rows = choose_landmarks(samples.present, self._landmark_count(tables), self._seed())
        chosen, present = [take_rows(table, rows) for table in tables], samples.present[rows]
        scalers = [
            Standardizer.fit(t, present[:, v], self.standardize) for v, t in enumerate(chosen)
        ]
        points = [scaler.transform(table) for scaler, table in zip(scalers, chosen, strict=True)]
        distinct, sets = distinct_rows([*points, present], self.n_neighbors, self.n_clusters)
        if len(distinct) < len(rows):
            points, present = [table[distinct] for table in points], present[distinct]
        predictor = GMCPredictor(scalers, points, present, np.zeros(0, int))
        searches = predictor.searches(len(samples))
        found = gmc(searches, points, present, self.n_clusters, self.n_neighbors, self.max_iter)
        if len(distinct) < len(samples):
            predictor = replace(predictor, labels=found.labels)
            found = self._attach(samples, predictor, searches, found, rows, distinct, sets)
        components = found.history["components"]
        return replace(predictor, labels=found.labels[rows[distinct]]), Result(
            labels=found.labels,
            confidence=own_share(fuse(found.view_graphs, np.ones(len(tables))), found.labels),
            graph=found.graph,
            view_graphs=found.view_graphs,
            embedding=found.embedding,
            view_weights=found.view_weights,
            history=found.history,
            n_iter=len(components),
            converged=bool(components[-1] == self.n_clusters),
            scalings=predictor.scalings(self.view_names_),
        )

    def _attach(
        self,
        samples: Samples,
        predictor: GMCPredictor,
        searches: list[ViewSearch],
        result: GMCResult,
        rows: np.ndarray,
        distinct: np.ndarray,
        sets: np.ndarray,
    ) -> GMCResult:
        """Extend a result to the copies and the other samples that were not solved for."""
        solved = rows[distinct]
        if len(rows) == len(samples):
            graphs = [graph[sets] for graph in result.view_graphs]
            labels = result.labels[sets]
        else:
            labels, graphs = predictor.place(samples, searches, self.n_neighbors)
            labels[rows] = result.labels[sets]
            for v, graph in enumerate(result.view_graphs):
                graphs[v] = with_rows(graphs[v], rows, graph[sets])
        edges = transitions(fuse(graphs, np.ones(len(graphs))))
        embedding = edges @ result.embedding.astype(edges.dtype)
        embedding[rows] = result.embedding[sets]
        # A copy takes its original's edges, and one to the original itself.
        copies = np.flatnonzero(distinct[sets] != np.arange(len(rows)))
        ties = sp.csr_array(
            (np.ones(len(copies)), (copies, sets[copies])), (len(rows), len(solved))
        )
        edges = with_rows(edges, rows, result.graph[sets] + ties)
        labels = by_size(labels)
        edges = within(over_all(edges, solved), labels)
        graphs = [over_all(graph, solved) for graph in graphs]
        return GMCResult(
            labels, symmetric(edges), graphs, result.view_weights, embedding, result.history
        )

    def _predict(self, samples: Samples) -> np.ndarray:
        searches = self._predictor.searches(len(samples))
        return self._predictor.place(samples, searches, self.n_neighbors, keep_edges=False)[0]


def _place_block(
    scalers: list[Standardizer],
    searches: list[ViewSearch],
    solved: np.ndarray,
    k: int,
    keep_edges: bool,
    *block: Matrix,
) -> tuple[Any, ...]:
    """Each sample joins the cluster that holds most of its weight, as U is the mean of the Sᵛ."""
    *tables, present = block
    points = [scaler.transform(table) for scaler, table in zip(scalers, tables, strict=True)]
    graphs = edges_to(searches, points, present, k)
    labels = np.sum([weight_by_group(graph, solved) for graph in graphs], axis=0).argmax(axis=1)
    return (labels, *graphs) if keep_edges else (labels,)
