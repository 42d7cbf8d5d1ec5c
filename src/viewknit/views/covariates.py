"""What is known of each sample beside its views, and is never a feature: its batch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from viewknit.runtime import InputError, listed
from viewknit.views.blocks import comes_from
from viewknit.views.frame_ids import has_default_index
from viewknit.views.frames import as_pandas
from viewknit.views.join import check_ids, positions
from viewknit.views.parsing import spelled

# Between the values of several batch columns, in the name of their combination.
JOINER = " / "


def name_samples(ids: np.ndarray | None, rows: np.ndarray) -> str:
    """A few of these samples, for a message."""
    return f"rows {listed(rows)}" if ids is None else f"ids {listed(ids[rows])}"


def in_sample_order(values: Any, ids: np.ndarray | None, n: int, what: str) -> pd.DataFrame:
    """A row for each of `n` samples: by id if both sides have ids, and else by position."""
    if isinstance(values, Mapping):
        columns = all(np.ndim(column) for column in values.values())
        values = pd.DataFrame(values) if columns else pd.Series(values)
    frame = as_pandas(values) if comes_from(values, "polars", "pyarrow") else pd.DataFrame(values)
    # A default index counts as ids where the samples' ids are its own numbers, reordered.
    own_numbers = isinstance(values, pd.Series | pd.DataFrame) and ids is not None
    if ids is None or (
        has_default_index(frame) and not (own_numbers and frame.index.isin(ids).all())
    ):
        if len(frame) != n:
            raise InputError(f"there are {n} samples, but {what} has {len(frame)} rows")
        return frame.reset_index(drop=True)
    check_ids(frame.index.to_numpy(), what)
    return frame.reset_index(drop=True).reindex(positions(ids, frame.index)).reset_index(drop=True)


def as_batch(values: Any, ids: np.ndarray | None, needed: np.ndarray) -> pd.Categorical:
    """Each sample's batch as text. With several columns, each combination is a batch.

    Raises
    ------
    InputError
        If a sample that is `needed` has none.
    """
    if np.ndim(values) == 0 and not isinstance(values, Mapping):
        raise InputError(f"batch takes a value for each sample, not the one value {values!r}")
    frame, batch = in_sample_order(values, ids, len(needed), "batch"), None
    for name, column in frame.items():
        codes, levels = pd.factorize(column)
        texts = np.array([*(spelled(level).strip() for level in levels), ""], object)
        if len(lacking := np.flatnonzero((texts == "")[codes] & needed)):
            where = f" in column {name!r}" if frame.shape[1] > 1 else ""
            raise InputError(
                f"{len(lacking)} samples have no batch{where}: {name_samples(ids, lacking)}. "
                "Give each one, or leave those samples out"
            )
        batch = texts[codes] if batch is None else batch + JOINER + texts[codes]
    return pd.Categorical(np.where(needed, np.asarray(batch), np.array(None)))


def check_batches(batch: pd.Categorical, present: np.ndarray) -> None:
    """Refuse batches from which no effect can be learned.

    Raises
    ------
    InputError
        If most samples are alone in their batch, or if no chain of shared views links all batches.
    """
    sizes = np.bincount(batch.codes)
    if len(batch) > 1 and 2 * np.sum(sizes == 1) > len(batch):
        raise InputError(
            f"there are {len(sizes)} batches for {len(batch)} samples, so a batch's effect cannot "
            "be told from its sample. Is that column an id?"
        )
    has = sp.csr_array(np.array([np.bincount(batch.codes, view) > 0 for view in present.T]))
    by_view = connected_components(has @ has.T.astype(float))[1]
    parts = by_view[has.argmax(axis=0)]
    if (apart := parts != parts[sizes.argmax()]).any():
        raise InputError(
            f"the batches {listed(batch.categories[apart])} share no view, even through others, "
            f"with {listed(batch.categories[~apart])}, so nothing links them"
        )
