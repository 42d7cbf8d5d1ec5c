"""Putting the rows of several views in one order, by id where they have ids."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from viewknit.runtime import InputError, listed
from viewknit.views.blocks import is_distributed
from viewknit.views.table import Matrix


def positions(ids: Any, among: Any) -> np.ndarray:
    """Where each id stands in `among`, or -1. The number 7 matches the text "7"."""
    ids, among = pd.Index(ids), pd.Index(among)
    if ids.inferred_type != among.inferred_type and "string" in (
        ids.inferred_type,
        among.inferred_type,
    ):
        ids, among = ids.map(str), among.map(str)
    return np.asarray(among.get_indexer(ids))


def check_ids(ids: np.ndarray, owner: str) -> None:
    index = pd.Index(ids)
    if index.hasnans:
        raise InputError(f"{owner} has no id in row {index.isna().argmax()}")
    if not index.is_unique:
        repeated = ids[index.duplicated().argmax()]
        first, second = np.flatnonzero(index == repeated)[:2]
        raise InputError(f"{owner} repeats the id {str(repeated)!r}, in rows {first} and {second}")


def join(
    ids: Mapping[str, np.ndarray | None], lengths: Mapping[str, int]
) -> tuple[np.ndarray | None, dict[str, np.ndarray]]:
    """All ids, the first view's in front, and the row of the result for each row of each view."""
    own = {name: value for name, value in ids.items() if value is not None}
    for name, value in own.items():
        first = next(iter(own))
        if name != first and np.array_equal(value, own[first]):
            own[name] = own[first]
        else:
            check_ids(value, f"view {name!r}")
    if len(own) < len(ids):
        own = _lend_ids(own, lengths)
    if not own:
        return None, {name: np.arange(length) for name, length in lengths.items()}
    union = own[next(iter(ids))]
    places = {}
    for name in ids:
        same = own[name] is union or np.array_equal(own[name], union)
        place = np.arange(len(union)) if same else positions(own[name], union)
        if (new := place < 0).any():
            place[new] = len(union) + np.arange(new.sum())
            union = pd.Index(union).append(pd.Index(own[name][new])).to_numpy()
        places[name] = place
    _check_overlap(own, places, len(union))
    return union, places


def _lend_ids(own: dict[str, np.ndarray], lengths: Mapping[str, int]) -> dict[str, np.ndarray]:
    """Give ids to the views without any, where only one reading is possible."""
    bare = [name for name in lengths if name not in own]
    _check_lengths(bare, lengths)
    if not own:
        return own
    n = lengths[bare[0]]
    if all(
        value.dtype.kind in "iu" and 0 <= value.min() <= value.max() < n for value in own.values()
    ):
        return own | {name: np.arange(n) for name in bare}
    first = next(iter(own))
    _check_lengths([first, *bare], lengths)
    for name, value in own.items():
        if len(value) == n and not np.array_equal(value, own[first]):
            raise InputError(
                f"view {bare[0]!r} has no ids, and views {first!r} and {name!r} list theirs "
                "differently, so its rows cannot be matched. Give it ids too"
            )
    return own | dict.fromkeys(bare, own[first])


def _check_lengths(names: Sequence[str], lengths: Mapping[str, int]) -> None:
    for name in names[1:]:
        if lengths[name] != lengths[names[0]]:
            raise InputError(
                f"view {names[0]!r} has {lengths[names[0]]} rows but view {name!r} has "
                f"{lengths[name]}. Views are matched row by row unless both have ids"
            )


def _check_overlap(ids: Mapping[str, np.ndarray], places: dict[str, np.ndarray], n: int) -> None:
    """Every view must be tied to the first by shared ids, directly or through others."""
    first, *apart = places
    reached = np.zeros(n, bool)
    reached[places[first]] = True
    while tied := [name for name in apart if reached[places[name]].any()]:
        for name in tied:
            reached[places[name]] = True
            apart.remove(name)
    if apart:
        raise InputError(
            f"views {first!r} and {apart[0]!r} have no id in common: the first has "
            f"{listed(ids[first], 3)}; the second has {listed(ids[apart[0]], 3)}"
        )


def place_rows(values: Matrix, place: np.ndarray, n: int) -> Matrix:
    """Move row i to `place[i]` of `n` rows. The others are NaN, or empty if sparse."""
    if len(place) == n and np.array_equal(place, np.arange(n)):
        return values
    if sp.issparse(values):
        mover = (np.ones(len(place), values.dtype), (place, np.arange(len(place))))
        return (sp.csr_array(mover, shape=(n, len(place))) @ values).sorted_indices()
    source = np.zeros(n, np.intp)
    source[place] = np.arange(len(place))
    moved = values[source]
    if len(place) == n:
        return moved
    absent = np.ones(n, bool)
    absent[place] = False
    moved = moved.astype(np.result_type(values.dtype, np.float32), copy=False)
    if is_distributed(moved):
        return np.where(absent[:, None], moved.dtype.type(np.nan), moved)
    moved[absent] = np.nan
    return moved


def place_nodes(adjacency: sp.csr_array, place: np.ndarray, n: int) -> sp.csr_array:
    return sp.csr_array(place_rows(place_rows(adjacency, place, n).T.tocsr(), place, n))
