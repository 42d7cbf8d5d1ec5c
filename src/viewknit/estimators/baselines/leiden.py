"""The estimators that end in Leiden's communities, as single-cell analyses do."""

from typing import ClassVar

import numpy as np

from viewknit.estimators.baselines.base import Baseline
from viewknit.estimators.baselines.complete import CompleteViews
from viewknit.estimators.memory import search_bytes
from viewknit.estimators.settings import Rule, whole
from viewknit.graph.components import own_share
from viewknit.graph.weights import neighbor_graph
from viewknit.solvers.baselines.common import Solution
from viewknit.solvers.baselines.leiden import leiden
from viewknit.solvers.baselines.wnn import wnn
from viewknit.views import Views


class Leiden(Baseline):
    """Leiden's communities in the neighbour graph of the joined views.

    Parameters
    ----------
    n_clusters : int
        The resolution is searched to give this many.
    n_neighbors : int
    random_state, n_jobs, verbose

    Attributes
    ----------
    labels_, graph_, embedding_

    References
    ----------
    Traag, Waltman and van Eck, 2019.

    Examples
    --------
    >>> import viewknit as vk
    >>> data = vk.datasets.large(200, n_classes=4)
    >>> vk.metrics.accuracy(data.labels, vk.Leiden(4, random_state=0).fit_predict(data.views))
    1.0
    """

    n_neighbors: int = 15

    def _solve(self, inputs: CompleteViews) -> Solution:
        points = np.hstack(inputs.coordinates)
        graph = neighbor_graph(points, self._neighbors())
        labels = leiden(graph, self.n_clusters, points, self._seed())
        return Solution(
            labels, [], embedding=points, graph=graph, confidence=own_share(graph, labels)
        )


class WNN(Baseline):
    """Weighted nearest neighbours, then Leiden's communities.

    Each sample weighs a view by how much better its neighbours there predict it than its
    neighbours in the other views do.

    Parameters
    ----------
    n_clusters : int
        The resolution is searched to give this many.
    n_neighbors : int
    n_candidates : int
        A sample's neighbours are sought among this many of its nearest in each view.
    random_state, n_jobs, verbose

    Attributes
    ----------
    labels_, graph_
    sample_view_weights_, view_weights_ : each sample's weights, and their mean.

    References
    ----------
    Hao and others, Cell 2021.

    Examples
    --------
    >>> import viewknit as vk
    >>> vk.WNN(4).fit(vk.datasets.large(200, n_classes=4).views).sample_view_weights_.shape
    (200, 3)
    """

    n_neighbors: int = 20
    n_candidates: int = 200
    _rules: ClassVar[dict[str, Rule]] = {"n_candidates": whole()}

    def memory_needed(self, views: Views) -> float:
        candidates = len(views) * len(views.names) * min(self.n_candidates, len(views))
        return max(super().memory_needed(views), search_bytes(len(views)) + 30 * candidates)

    def _solve(self, inputs: CompleteViews) -> Solution:
        graph, weights = wnn(inputs.coordinates, self._neighbors(), self.n_candidates)
        labels = leiden(graph, self.n_clusters, np.hstack(inputs.coordinates), self._seed())
        return Solution(labels, [], weights.mean(axis=0), graph=graph, sample_view_weights=weights)
