"""Partly known labels: to codes and back, and which to get next."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d

from viewknit.estimators.result import Result
from viewknit.estimators.settings import check, whole
from viewknit.runtime import InputError, listed
from viewknit.solvers.picking import pick
from viewknit.views.frame_ids import has_default_index
from viewknit.views.join import check_ids, positions


def labels_in_order(y: Any, samples: Result) -> pd.Series:
    """One label or missing value per sample. Labels that carry ids are joined by id."""
    if y is None:
        raise InputError("a classifier requires y to be passed, but the target y is None")
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    has_ids = isinstance(y, Mapping) or (isinstance(y, pd.Series) and not has_default_index(y))
    if isinstance(y, Mapping | pd.Series):
        labels = pd.Series(y)
    else:
        labels = pd.Series(
            column_or_1d(np.asarray(y, object if isinstance(y, list) else None), warn=True)
        )
    if samples.ids is None:
        by_id = isinstance(y, Mapping)
    else:
        # A default index counts as ids where the samples' ids are its own numbers, reordered.
        by_id = has_ids or (isinstance(y, pd.Series) and labels.index.isin(samples.ids).all())
    if not by_id:
        if len(labels) != len(samples):
            raise InputError(f"there are {len(samples)} samples but {len(labels)} labels")
        return labels.reset_index(drop=True)
    ids = np.arange(len(samples)) if samples.ids is None else samples.ids
    check_ids(labels.index.to_numpy(), "the list of labels")
    places = positions(ids, labels.index)
    if (places < 0).all():
        raise InputError(
            f"the labels and the views have no id in common: the labels have "
            f"{listed(labels.index, 3)}; the views have {listed(ids, 3)}"
        )
    labels = labels if isinstance(labels.dtype, pd.CategoricalDtype) else labels.astype(object)
    return labels.reset_index(drop=True).reindex(places).reset_index(drop=True)


def _markers(unlabeled: Any) -> list[Any]:
    # NumPy turns -1 into "-1" beside text.
    return [] if unlabeled is None else [unlabeled, str(unlabeled)]


def is_known(labels: pd.Series, unlabeled: Any) -> np.ndarray:
    return (labels.notna() & ~labels.astype(object).isin(_markers(unlabeled))).to_numpy()


def encode_labels(y: Any, samples: Result, unlabeled: Any) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and each sample's position among them or -1."""
    labels = labels_in_order(y, samples)
    known, markers = is_known(labels, unlabeled), _markers(unlabeled)
    marked = labels[~known].notna()
    given = labels[known].astype(object).infer_objects()
    if given.dtype.kind == "f" and not (np.isfinite(given) & (given == given.round())).all():
        raise InputError("Unknown label type: the labels are continuous numbers, not classes")
    if pd.api.types.infer_dtype(given) in ("mixed", "mixed-integer"):
        raise InputError(
            f"Unknown label type: text and numbers are mixed: {listed(given.unique())}"
        )
    classes, codes = np.unique(given.to_numpy(), return_inverse=True)
    if isinstance(labels.dtype, pd.CategoricalDtype) and (
        unseen := [c for c in labels.cat.categories if c not in [*classes, *markers]]
    ):
        raise InputError(f"no sample is labelled {listed(unseen)}; label one, or drop the category")
    if len(classes) == 1 and marked.any() and str(unlabeled) == "-1" and classes[0] in (1, "1"):
        raise InputError(
            "the labels are -1 and 1, but -1 marks an unknown label. If both are classes, "
            "pass unlabeled=None and mark unknown labels with None or NaN"
        )
    if len(classes) < 2:
        found = f"only one class, {listed(classes)}," if len(classes) else "no class"
        raise InputError(f"{found} has a known label; at least two classes need one")
    all_codes = np.full(len(labels), -1)
    all_codes[known] = codes
    if len(unplaced := np.setdiff1d(codes, all_codes[~samples.unplaced])):
        raise InputError(f"no sample labelled {listed(classes[unplaced])} has a value in any view")
    return classes, all_codes


def with_unknown(labels: np.ndarray, unknown: np.ndarray, unlabeled: Any) -> np.ndarray:
    """`labels` with the marker at `unknown`; with None where a numeric marker would meet text."""
    if not unknown.any():
        return labels
    if isinstance(unlabeled, int | float) and labels.dtype.kind in "if":
        return np.where(unknown, unlabeled, labels)
    marked = labels.astype(object)
    marked[unknown] = unlabeled if isinstance(unlabeled, str) else None
    return marked


def rows_to_label(result: Result, n: int) -> np.ndarray:
    """The `n` unlabelled samples whose labels would teach a classifier most: unsure, and different.

    Returns
    -------
    ndarray of shape (n,)
        Their rows, most useful first; all that are left, if those are fewer.

    Raises
    ------
    InputError
        If `result` is not that of a classifier's fit, or `n` is not a positive whole number.
    """
    if result.given is None or result.label_distributions is None:
        raise InputError("only a fitted classifier can say what to label next")
    check("the number of samples to label", n, whole())
    rows, shares = np.flatnonzero(~result.given & ~result.unplaced), result.label_distributions
    second, first = np.partition(shares[rows], -2, axis=1)[:, -2:].T
    unsure = 1 - (first - second) * (True if result.novel is None else ~result.novel[rows])
    points = shares if result.embedding is None else result.embedding
    return rows[pick(points[rows], unsure, n)]
