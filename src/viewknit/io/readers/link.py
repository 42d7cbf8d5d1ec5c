"""Tie the tables, networks and labels of several files to one list of samples."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from viewknit.io.readers.contents import Edges, Labels, Matrix, near_spellings, plain_label
from viewknit.io.readers.names import loosened
from viewknit.runtime import InputError, listed
from viewknit.views import Network, Table, Views
from viewknit.views.frame_ids import mostly_shared, with_shared_ids
from viewknit.views.join import check_ids, positions
from viewknit.views.network import from_edges


class Spellings:
    """Gives an accented id the spelling that it had when first seen: macOS splits accents off."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def __call__(self, ids: Any) -> Any:
        if (
            ids is None
            or not len(ids)
            or not isinstance(ids[0], str)
            or "".join(list(ids)).isascii()
        ):
            return ids
        spelled = [self._first.setdefault(unicodedata.normalize("NFC", id_), id_) for id_ in ids]
        return np.array(spelled, dtype=object)


def as_parts(
    tables: dict[str, Matrix], networks: dict[str, Matrix | Edges], spell: Spellings
) -> tuple[dict[str, Any], dict[str, Network]]:
    """The tables and networks as `Views` takes them."""
    features = {name: _table(replace(t, ids=spell(t.ids))) for name, t in tables.items()}
    named = [table for table in tables.values() if table.ids is not None]
    for table in named[1:]:
        refuse_respelled(named[0].ids, table.ids, named[0].origin, table.origin)
    ids = next((table.ids for table in tables.values() if table.ids is not None), None)
    n = next((table.values.shape[0] for table in tables.values()), None)
    graphs = {}
    for name, network in networks.items():
        if isinstance(network, Matrix):
            graphs[name] = Network(network.values, spell(network.ids))
            continue
        ends = np.concatenate([network.sources, network.targets])
        if n is not None and (ids is None or ends.dtype.kind == "i"):
            ends = row_numbers(ends, n, network.origin, from_zero=ends.dtype.kind == "i")
            ends = ends if ids is None else ids[ends]
        sources, targets = np.split(spell(ends), 2)
        graphs[name] = from_edges(sources, targets, network.weights)
        if ids is None and n is not None:
            edges, nodes = sp.coo_array(graphs[name].adjacency), graphs[name].ids
            placed = (edges.data, (nodes[edges.row], nodes[edges.col]))
            graphs[name] = Network(sp.csr_array(placed, shape=(n, n)))
    return features, graphs


def _table(matrix: Matrix) -> Table | pd.DataFrame:
    if not matrix.texts:
        return Table(matrix.values, matrix.ids, matrix.columns, kind=matrix.kind)
    numbers = pd.DataFrame(matrix.values, matrix.ids, matrix.columns)
    texts = pd.DataFrame(matrix.texts, numbers.index)
    return pd.concat([numbers, texts], axis=1) if matrix.columns else texts


def row_numbers(ids: np.ndarray, n: int, origin: str, from_zero: bool) -> np.ndarray:
    """The rows that `ids` stand for, when the tables have no ids of their own."""
    numbers = pd.to_numeric(pd.Series(ids), errors="coerce").to_numpy()
    if (wrong := ~(numbers % 1 == 0)).any():
        raise InputError(
            f"{origin} names samples such as {listed(ids[wrong], 3)}, but the tables have no ids. "
            "Give them an id column, or use row numbers"
        )
    low, high = int(numbers.min()), int(numbers.max())
    first = 0 if from_zero or low == 0 else 1 if high == n else None
    if low < 0 or high - (first or 0) >= n:
        raise InputError(f"{origin} has row numbers from {low} to {high}, but there are {n} rows")
    if first is None:
        raise InputError(
            f"{origin}: its row numbers could count from 0 or from 1. Mention row 0 or row {n}, "
            "with an empty label or an edge to itself, or give the tables ids"
        )
    return numbers.astype(np.int64) - first


def align_labels(
    labels: Labels, ids: np.ndarray | None, n: int, unknown: Iterable[str], notes: list[str]
) -> np.ndarray:
    """One label for each of `n` samples: integers if all are known numbers, else objects."""
    values = cleaned_labels(labels.values, set(unknown))
    notes += near_spellings(values, labels.origin)
    if labels.ids is None:
        if len(values) != n:
            raise InputError(
                f"{labels.origin} has {len(values):,} labels and no ids, but there are {n:,} "
                "samples. Add a column of ids, or write NA for each unknown label"
            )
        if ids is not None:
            notes.append(f"{labels.origin} has no ids, so its labels are matched row by row")
        return values
    check_ids(labels.ids, labels.origin)
    if ids is None:
        rows = row_numbers(labels.ids, n, labels.origin, labels.from_zero)
    else:
        rows = positions(labels.ids, ids)
    if not (found := rows >= 0).any():
        refuse_respelled(labels.ids, ids, labels.origin, "the samples")
        raise InputError(
            f"{labels.origin} and the samples have no id in common: the labels have "
            f"{listed(labels.ids[:3])}; the samples have {listed(ids[:3])}"  # type: ignore[index]
        )
    if not found.all():
        notes.append(
            f"{labels.origin}: {(~found).sum():,} of {len(rows):,} ids match no sample: "
            f"{listed(labels.ids[~found], 3)}"
        )
    aligned = np.empty(n, values.dtype) if found.sum() == n else np.full(n, None)
    aligned[rows[found]] = values[found].tolist()
    return aligned


def cleaned_labels(values: np.ndarray, unknown: set[str]) -> np.ndarray:
    """Blank the `unknown` labels, and read 1.0 as 1, which is how a column with gaps is saved."""
    if values.dtype != object and not unknown:
        return values
    codes, levels = pd.factorize(values)
    plain = [None if str(level) in unknown else plain_label(level) for level in levels.tolist()]
    return np.array([*plain, None], dtype=object)[codes]


def refuse_respelled(first: Any, second: Any, *origins: str) -> None:
    """Ids that match only without their punctuation were changed by a program, such as R."""
    if first is None or second is None or not set(first[:50]).isdisjoint(second):
        return
    spelled = {loosened(id_): id_ for id_ in second}
    pairs = [(id_, spelled[key]) for id_ in first[:50] if (key := loosened(id_)) in spelled]
    if 2 * len(pairs) > min(50, len(first), len(second)):
        raise InputError(
            f"{origins[0]} and {origins[1]} have no id in common, but spell the same ones "
            f"differently: {pairs[0][0]!r} and {pairs[0][1]!r}. Spell them alike; R keeps "
            "headings as they are with check.names = FALSE"
        )


def index_by_shared_ids(tables: dict[str, Matrix]) -> dict[str, Matrix]:
    """Tables that only number their rows are joined on a column of ids that they share."""
    numbered = {
        name: pd.DataFrame(table.values[:, :8], columns=table.columns[:8])
        for name, table in tables.items()
        if (table.ids is None or table.counted)
        and table.columns
        and type(table.values) is np.ndarray
    }
    for name, frame in with_shared_ids(numbered).items():
        if (key := frame.index.name) is not None:
            ids = frame.index.astype(str).to_numpy(dtype=object)
            tables[name] = replace(tables[name].without({key}), ids=ids, counted=False)
    return tables


def check_doubtful_ids(tables: dict[str, Matrix], known: list[Any]) -> None:
    """Distinct whole numbers in a first column are ids only if another file bears that out."""
    for name, table in tables.items():
        if table.doubtful:
            others = [t.ids for key, t in tables.items() if key != name and not t.counted]
            if not any(
                mostly_shared(table.ids, ids) for ids in (*others, known) if ids is not None
            ):
                column = table.corner or "column 1"
                raise InputError(
                    f"{table.origin}: {column!r} holds distinct values such as "
                    f"{listed(table.ids[:3])}, which could be ids or measurements. "
                    f"Pass --id-column {column!r} or --id-column none"
                )


def overlap_notes(views: Views, tables: dict[str, Matrix]) -> list[str]:
    present, notes = views.present, []
    if not present[:, : len(views.features)].all():
        counts = (
            f"{name} {count:,}" for name, count in zip(views.names, present.sum(0), strict=True)
        )
        notes.append(
            f"{present.all(axis=1).sum():,} of {len(views):,} samples are in every view "
            f"({', '.join(counts)})"
        )
    bare = [name for name, table in tables.items() if table.ids is None]
    if bare and views.ids is not None:
        notes.append(f"no ids in {listed(bare)}: matched with the other views row by row")
    return notes
