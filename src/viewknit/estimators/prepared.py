"""Clustering methods that start from prepared coordinates, and place new samples by a vote."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from viewknit.estimators.base import Fit
from viewknit.estimators.clusterer import Clusterer
from viewknit.estimators.result import Result, kinds_by_name
from viewknit.graph.components import by_size, indicators, own_share
from viewknit.graph.laplacian import transitions
from viewknit.neighbors import Neighbors, build_index
from viewknit.runtime import saved
from viewknit.runtime.threads import thread_map
from viewknit.solvers.batches import Correction, corrected, fit_correction
from viewknit.solvers.landmarks import VOTERS, voting_edges
from viewknit.views.blocks import take_rows
from viewknit.views.matrices import dense, unit_rows
from viewknit.views.prepare import COORDINATES, Preparation, fit_preparations
from viewknit.views.schema import Samples
from viewknit.views.standard import NARROWEST


@saved
@dataclass(frozen=True)
class Reference:
    """The training samples' coordinates in each view, networks included, and the way to them."""

    preparations: list[Preparation]
    coordinates: list[np.ndarray]
    correction: Correction | None = None

    @classmethod
    def fit(cls, samples: Samples, dims: int = COORDINATES) -> "Reference":
        tables, present = [take_rows(table) for table in samples.tables], samples.present
        preparations = fit_preparations(tables, present, samples.descriptions, dims=dims)
        correction, n_tables = None, len(samples.features)
        if samples.batch is not None:
            points = _reduced(preparations, samples)[:n_tables]
            correction = fit_correction(points, present, samples.batch, 0)
        return cls(preparations, cls(preparations, [], correction).transform(samples), correction)

    def transform(self, samples: Samples) -> list[np.ndarray]:
        """Unit rows, except in views too narrow to lose a dimension; zeros for an absent view."""
        views, tables = _reduced(self.preparations, samples), slice(len(samples.features))
        views[tables] = corrected(self.correction, views[tables], samples.present, samples.batch)
        return [unit_rows(view) if view.shape[1] >= NARROWEST else view for view in views]

    def described(self, result: Result, names: Sequence[str], samples: Samples) -> Result:
        """`result` with each view's kind, and with an embedding if it has nothing to map."""
        kinds = kinds_by_name(names, self.preparations[: len(samples.features)])
        if result.graph is None and result.embedding is None:
            result = replace(result, embedding=np.hstack(self.coordinates))
        return replace(result, kinds=kinds)

    def edges(self, samples: Samples, views: list[int] | None = None) -> sp.csr_array:
        """From new samples to their nearest training samples in these views. Rows sum to 1."""
        views = list(range(len(self.coordinates))) if views is None else views
        new, n = self.transform(samples), len(self.coordinates[0])
        n_tables = len(samples.features)
        tables = np.array([v for v in views if v < n_tables], int)
        patterns, groups = np.unique(samples.present[:, tables], axis=0, return_inverse=True)
        shape = len(samples), min(VOTERS, n)
        found = Neighbors(np.zeros(shape, np.int32), np.zeros(shape))
        for group, pattern in enumerate(patterns):
            if pattern.any():
                rows = np.flatnonzero(groups.ravel() == group)
                points = np.hstack([self.coordinates[v] for v in tables[pattern]])
                queries = np.hstack([new[v][rows] for v in tables[pattern]])
                index = build_index(points, len(rows))
                found.indices[rows], found.distances[rows] = index.query(queries, shape[1])
        edges = voting_edges(found, samples.present[:, tables].sum(axis=1) > 0, n)
        for v in views:
            if v >= n_tables:
                edges += transitions(samples.links[v - n_tables])
        return transitions(edges)


def _reduced(preparations: list[Preparation], samples: Samples) -> list[np.ndarray]:
    views = zip(preparations, samples.tables, samples.present.T, strict=True)
    return thread_map(lambda view: view[0].transform(take_rows(view[1]), view[2]), views)


@saved
@dataclass(frozen=True)
class NeighborVote:
    """New samples take the mean of `votes`, a row per training sample, over their neighbours."""

    reference: Reference
    views: list[int] | None
    votes: np.ndarray | sp.csr_array

    def __call__(self, samples: Samples) -> np.ndarray:
        return dense(self.reference.edges(samples, self.views) @ self.votes)


def voting(
    reference: Reference,
    views: list[int] | None,
    samples: Samples,
    names: Sequence[str],
    result: Result,
) -> Fit:
    """The vote on a `result`'s clusters, and the result with each sample's share of that vote."""
    labels = np.asarray(result.labels)
    if result.confidence is None:
        result = replace(result, confidence=own_share(reference.edges(samples, views), labels))
    vote = NeighborVote(reference, views, indicators(labels))
    return vote, reference.described(result, names, samples)


class PreparedClusterer(Clusterer):
    """Subclasses write `_cluster`."""

    _predicts_with = NeighborVote

    def _cluster(self, reference: Reference, samples: Samples) -> tuple[list[int] | None, Result]:
        """The views that place new samples, or None for all, and labels numbered in any order."""
        raise NotImplementedError

    def _fit(self, samples: Samples) -> Fit:
        reference = Reference.fit(samples)
        views, result = self._cluster(reference, samples)
        result = replace(result, labels=by_size(np.asarray(result.labels)))
        return voting(reference, views, samples, self.view_names_, result)

    def _predict(self, samples: Samples) -> np.ndarray:
        votes = self._predictor(samples)
        return np.where(votes.any(axis=1), votes.argmax(axis=1), -1)
