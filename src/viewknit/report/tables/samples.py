"""Tables with a row for each sample, indexed by id."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from viewknit.estimators.labels import rows_to_label
from viewknit.estimators.result import Result
from viewknit.graph.components import indicators
from viewknit.graph.weights import fuse
from viewknit.neighbors import build_index
from viewknit.report.groups import Groups, needed, sample_rows
from viewknit.report.layout import MAP_POINTS, map_positions
from viewknit.solvers.fused.pooling import SUSPECT
from viewknit.solvers.landmarks import VOTERS, voting_edges


def _rows(groups: Groups, rows: Any) -> pd.DataFrame:
    result = groups.result
    table = pd.DataFrame({groups.noun: groups.named(groups.codes[rows])}, groups.ids(rows))
    if result.confidence is not None and groups.is_fitted_level:
        table["confidence"] = result.confidence[rows]
    return table


def labels(model: Any, *, k: int | None = None) -> pd.DataFrame:
    """Every sample's cluster or label.

    Returns
    -------
    DataFrame of shape (n_samples, 1 to 3)
        `cluster` or `label`, missing where there is none; `confidence`, at the fitted level; and
        for a classifier, whether the label was `given`.
    """
    groups = Groups.of(model.result(), k)
    table = _rows(groups, slice(None))
    return table if groups.result.given is None else table.assign(given=groups.given)


def layout(model: Any, max_points: int = MAP_POINTS) -> pd.DataFrame:
    """The map, of all placed samples or a sample of `max_points` that favours small groups.

    Returns
    -------
    DataFrame with a row for each sample on the map
        Its cluster or label, its confidence, `x` and `y`.

    References
    ----------
    McInnes, Healy and Melville (2018), UMAP, for the forces.
    """
    groups = Groups.of(model.result())
    rows = sample_rows(groups.result, max_points)
    x, y = map_positions(groups.result, rows).T
    return _rows(groups, rows).assign(x=x, y=y)


def uncertain(model: Any, count: int = 20) -> pd.DataFrame:
    """The samples of lowest confidence, among those whose label was not given.

    Returns
    -------
    DataFrame of shape (up to count, 3)
        The cluster or label, `confidence`, lowest first, and `second_choice`.

    Raises
    ------
    InputError
        If the method gives no confidence.
    """
    result = model.result()
    confidence, groups = needed(result.confidence, "confidence"), Groups.of(result)
    rows = np.flatnonzero((groups.codes >= 0) & ~groups.given)
    rows = rows[np.argsort(confidence[rows], kind="stable")[:count]]
    if result.label_distributions is not None:
        support = result.label_distributions[rows]
    else:
        support = (_edges(result, rows) @ indicators(groups.codes, len(groups))).toarray()
    support[np.arange(len(rows)), groups.codes[rows]] = 0
    second = np.where(support.any(axis=1), support.argmax(axis=1), -1)
    return _rows(groups, rows).assign(second_choice=groups.named(second))


def _edges(result: Result, rows: np.ndarray) -> sp.csr_array:
    """From these rows to their neighbours, without building a graph over all samples."""
    if result.view_graphs is not None:
        return fuse([graph[rows] for graph in result.view_graphs], np.ones(len(result.view_graphs)))
    if result.graph is not None:
        return result.graph[rows]
    points = needed(result.embedding, "graph or embedding")
    voters = np.arange(len(points)) if result.landmarks is None else result.landmarks
    found = build_index(points[voters], len(rows)).query(points[rows], min(VOTERS + 1, len(voters)))
    found = found._replace(indices=voters[found.indices])
    return voting_edges(found, np.ones(len(rows), bool), len(points))


def _highest(values: np.ndarray, flagged: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(flagged)
    return rows[np.argsort(-values[rows], kind="stable")]


def suspects(model: Any) -> pd.DataFrame:
    """The given labels that the data contradict: those with a `doubt_` above one half.

    Returns
    -------
    DataFrame of shape (n_suspects, 3)
        The `label` that was given, the one `suggested` by the data, and `doubt`, highest first.

    Raises
    ------
    InputError
        Unless the model is a `FusedClassifier`.
    """
    result = model.result()
    doubt, groups = needed(result.doubt, "doubt about given labels"), Groups.of(result)
    rows = _highest(doubt, groups.given & (doubt > SUSPECT))
    suggested = groups.named(needed(result.suggested, "suggested labels")[rows])
    return _rows(groups, rows)[[groups.noun]].assign(suggested=suggested, doubt=doubt[rows])


def novel(model: Any) -> pd.DataFrame:
    """The samples that were left without a label, as unlike all labelled ones.

    Returns
    -------
    DataFrame of shape (n_novel, 2)
        `novelty`, highest first, and the `nearest` class.

    Raises
    ------
    InputError
        Unless the model is a `FusedClassifier`.
    """
    result = model.result()
    novelty, groups = needed(result.novelty, "novelty"), Groups.of(result)
    rows = _highest(novelty, needed(result.novel, "novel samples"))
    nearest = groups.named(needed(result.suggested, "nearest classes")[rows])
    return pd.DataFrame({"novelty": novelty[rows], "nearest": nearest}, groups.ids(rows))


def to_label(model: Any, n: int = 20) -> pd.DataFrame:
    """The `n` samples whose labels would help a classifier most, and that differ from each other.

    Returns
    -------
    DataFrame of shape (up to n, 2)
        The predicted `label` and its `confidence`, most useful sample first.

    Raises
    ------
    InputError
        If the model is not a classifier.
    """
    result = model.result()
    return _rows(Groups.of(result), rows_to_label(result, n))
