"""Scores of a clustering, against true labels or against its graph.

`truth`, `found` and `labels` have the shape (n_samples,), hold any values, and are paired by
position. Every value is a group, -1 and None too, so leave out samples whose truth is unknown.
"""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from viewknit.graph.components import indicators
from viewknit.graph.laplacian import reciprocal
from viewknit.runtime import InputError, check_memory

__all__ = [
    "accuracy",
    "ari",
    "classification_scores",
    "cut",
    "macro_f1",
    "nmi",
    "normalized_cut",
    "pairwise_f1",
    "scores",
]


#: The heading of each of `scores`.
SCORES = {
    "acc": "ACC",
    "nmi": "NMI",
    "ari": "ARI",
    "pairwise_f1": "pairwise F1",
    "macro_f1": "macro F1",
}


def _codes(labels: Any) -> np.ndarray:
    return pd.factorize(pd.Series(np.asarray(labels).ravel()), use_na_sentinel=False)[0]


def _paired(truth: Any, found: Any) -> tuple[np.ndarray, np.ndarray]:
    truth, found = _codes(truth), _codes(found)
    if len(truth) != len(found) or not len(truth):
        raise InputError(f"cannot score {len(found)} labels against {len(truth)} true ones")
    return truth, found


def _contingency(truth: Any, found: Any) -> np.ndarray:
    truth, found = _paired(truth, found)
    classes, clusters = truth.max() + 1, found.max() + 1
    check_memory(32.0 * classes * clusters, f"matching {classes} classes to {clusters} clusters")
    return sp.coo_array((np.ones(len(truth)), (truth, found))).toarray()


def _f1_table(table: np.ndarray) -> np.ndarray:
    return 2 * table / (table.sum(axis=1, keepdims=True) + table.sum(axis=0))


def _matching(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # F1 breaks ties, so that no score depends on how the clusters are numbered.
    return linear_sum_assignment(table + _f1_table(table) / (len(table) + 1), maximize=True)


def accuracy(truth: Any, found: Any) -> float:
    """ACC: the share of samples right under the best one-to-one match of clusters to classes.

    Returns
    -------
    float
        From 0 to 1.

    Raises
    ------
    InputError
        If `truth` and `found` differ in length, or are empty.

    Examples
    --------
    >>> accuracy(["a", "a", "b", "b"], [1, 1, 0, 1])
    0.75
    """
    table = _contingency(truth, found)
    return float(table[_matching(table)].sum() / table.sum())


def nmi(truth: Any, found: Any) -> float:
    """Mutual information over the arithmetic mean of the two entropies.

    Returns
    -------
    float
        From 0 to 1.

    Raises
    ------
    InputError
        If `truth` and `found` differ in length, or are empty.
    """
    return float(normalized_mutual_info_score(*_paired(truth, found)))


def ari(truth: Any, found: Any) -> float:
    """The adjusted Rand index.

    Returns
    -------
    float
        1 for equal partitions, and about 0 for unrelated ones.

    Raises
    ------
    InputError
        If `truth` and `found` differ in length, or are empty.
    """
    return float(adjusted_rand_score(*_paired(truth, found)))


def pairwise_f1(truth: Any, found: Any) -> float:
    """F1 over pairs of samples, for being in one group. GMC's paper reports this one.

    Returns
    -------
    float
        From 0 to 1.

    Raises
    ------
    InputError
        If `truth` and `found` differ in length, or are empty.
    """
    table = _contingency(truth, found)
    both, true, claimed = ((n * (n - 1)).sum() for n in (table, table.sum(1), table.sum(0)))
    return float(2 * both / (true + claimed)) if true + claimed else 1.0


def macro_f1(truth: Any, found: Any) -> float:
    """The classes' mean F1 under the match that ACC uses. SDCN's paper reports this one.

    Returns
    -------
    float
        From 0 to 1. A class that no cluster is matched to counts as 0.

    Raises
    ------
    InputError
        If `truth` and `found` differ in length, or are empty.
    """
    table = _contingency(truth, found)
    return float(_f1_table(table)[_matching(table)].sum() / len(table))


def scores(truth: Any, found: Any) -> dict[str, float]:
    """All five scores of a clustering, by name.

    Returns
    -------
    dict of float
        Under "acc", "nmi", "ari", "pairwise_f1" and "macro_f1".

    Raises
    ------
    InputError
        If `truth` and `found` differ in length, or are empty.
    """
    measures = {
        "acc": accuracy,
        "nmi": nmi,
        "ari": ari,
        "pairwise_f1": pairwise_f1,
        "macro_f1": macro_f1,
    }
    return {name: measure(truth, found) for name, measure in measures.items()}


def classification_scores(truth: Any, found: Any) -> dict[str, float]:
    """The same five for a classifier, whose labels must equal the true ones, with no matching.

    Returns
    -------
    dict of float
        Under the names that `scores` uses.

    Raises
    ------
    InputError
        If `truth` and `found` differ in length, or are empty.
    """
    _paired(truth, found)
    both = _codes(np.concatenate([np.asarray(truth, object), np.asarray(found, object)]))
    true, given = np.split(both, 2)
    right, sizes, claimed = (
        np.bincount(codes, minlength=both.max() + 1) for codes in (true[true == given], true, given)
    )
    f1 = (2 * right / (sizes + claimed))[sizes > 0].mean()
    return scores(true, given) | {"acc": float(right.sum() / len(true)), "macro_f1": float(f1)}


def _boundaries(graph: Any, labels: Any) -> tuple[np.ndarray, np.ndarray]:
    members = indicators(_codes(labels))
    if graph.shape != (members.shape[0],) * 2:
        raise InputError(f"a graph of shape {graph.shape} does not fit {members.shape[0]} labels")
    between = members.T @ sp.csr_array(graph, dtype=float) @ members
    volumes = between.sum(axis=1)
    return (volumes - between.diagonal()).clip(0), volumes


def cut(graph: Any, labels: Any) -> float:
    """The total weight of the edges between clusters, each counted once.

    Returns
    -------
    float
        In the units of the weights of `graph`, which is symmetric.

    Raises
    ------
    InputError
        If `graph` does not have the shape (n_samples, n_samples).
    """
    return float(_boundaries(graph, labels)[0].sum() / 2)


def normalized_cut(graph: Any, labels: Any) -> float:
    """The sum over clusters of the weight that leaves each, divided by its degree sum.

    Returns
    -------
    float
        From 0, where no edge joins two clusters, to the number of clusters.

    Raises
    ------
    InputError
        If `graph` does not have the shape (n_samples, n_samples).

    References
    ----------
    Shi and Malik, 2000.
    """
    leaving, volumes = _boundaries(graph, labels)
    return float(leaving @ reciprocal(volumes))
