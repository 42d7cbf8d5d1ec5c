"""Tables with the same features and other samples are more samples of one view."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from viewknit.io.readers.contents import Contents, Edges, Labels, Matrix, distinct
from viewknit.io.readers.link import refuse_respelled
from viewknit.io.readers.names import MADE_UP
from viewknit.io.readers.source import Source
from viewknit.runtime import listed
from viewknit.views.frame_ids import mostly_shared


def stack_batches(contents: Contents, given_names: dict[str, str]) -> pd.Series | None:
    """Stack them in place, and return each sample's origin by id, or by row if there are none.

    `given_names` are the user's names for parts.
    """
    groups: list[dict[str, Matrix]] = []
    for name, table in contents.tables.items():
        group = next((g for g in groups if _continues([*g.values()], table)), None)
        groups.append({name: table}) if group is None else group.update({name: table})
    if not (stacked := [list(group.values()) for group in groups if len(group) > 1]):
        return None
    origins = _origins(stacked, given_names)
    clashing = any(not pd.Index(_ids(group)).is_unique for group in stacked if _has_ids(group[0]))
    if clashing:
        contents.notes.append("some ids occur in several inputs, so each begins with its origin")

    def renamed(item: Any, *attributes: str) -> Any:
        if not clashing or item.part not in origins:
            return item
        held = {name: getattr(item, name) for name in attributes}
        prefix = f"{origins[item.part]}_"
        return replace(item, **{k: prefix + v for k, v in held.items() if v is not None})

    contents.tables, by_sample = {}, []
    for group in groups:
        tables = [renamed(table, "ids") for table in group.values()]
        whole = tables[0] if len(tables) == 1 else _stacked(tables, contents.notes)
        contents.tables[next(iter(group))] = whole
        if len(tables) > 1:
            sizes = [table.values.shape[0] for table in tables]
            by_sample.append(
                pd.Series(np.repeat([origins[t.part] for t in tables], sizes), whole.ids)
            )
    for name, network in contents.networks.items():
        if not isinstance(network, Edges):
            contents.networks[name] = renamed(network, "ids")
    sizes_of = {table.part: table.values.shape[0] for group in stacked for table in group}
    for name, first in contents.fields.items():
        same = [first, *(other for other in contents.namesakes if other.name == name)]
        if pieces := {field.part: renamed(field, "ids") for field in same if field.part in origins}:
            contents.fields[name] = _stacked_labels(pieces, sizes_of, _has_ids(stacked[0][0]))
    origin = pd.concat(by_sample).astype(object)
    return origin[~origin.index.duplicated()]


def _has_ids(table: Matrix) -> bool:
    return table.ids is not None and not table.counted


def _ids(tables: Iterable[Matrix | Labels]) -> np.ndarray:
    return np.concatenate([table.ids for table in tables])


def _features(table: Matrix) -> list[str]:
    return [*distinct(() if table.columns is None else table.columns), *table.texts]


def _continues(group: list[Matrix], second: Matrix) -> bool:
    first = group[0]
    if any(table.part == second.part for table in group) or _has_ids(first) != _has_ids(second):
        return False
    ours, theirs = set(_features(first)), set(_features(second))
    if 2 * len(ours & theirs) <= max(len(ours), len(theirs)):
        return False
    if first.local_ids and second.local_ids and ours == theirs:
        return True
    named = not all(MADE_UP.fullmatch(name) or name.isdecimal() for name in ours)
    if not _has_ids(first):
        # Rows that could be matched one to one are two views of the same samples.
        return (named or ours == theirs) and first.values.shape[0] != second.values.shape[0]
    if np.array_equal(first.ids, second.ids):
        return False
    shared = pd.Index(second.ids).isin(_ids(group)).sum()
    if not shared:
        refuse_respelled(first.ids, second.ids, first.origin, second.origin)
        return named or ours == theirs
    # Barcodes are drawn from one list, so a few meet by chance.
    return named and 10 * shared <= min(len(first.ids), len(second.ids))


def _origins(stacked: list[list[Matrix]], given_names: dict[str, str]) -> dict[str, str]:
    """A short name for each part. Another view of the same samples goes by the same name."""
    origins: dict[str, str] = {}
    for number, group in enumerate(stacked):
        paths = [_without_ending(Path(table.part)).parts for table in group]
        common = set.intersection(*map(set, paths))
        short = ["_".join(word for word in path if word not in common) for path in paths]
        if len(set(short)) < len(short) or not all(short):
            short = [table.part for table in group]
        earlier = [table for before in stacked[:number] for table in before if _has_ids(table)]
        for table, name in zip(group, short, strict=True):
            twins = (t for t in earlier if _has_ids(table) and mostly_shared(t.ids, table.ids))
            twin = None if table.local_ids else next(twins, None)
            own = given_names.get(table.part, name)
            origins.setdefault(table.part, origins[twin.part] if twin else own)
    return origins


def _without_ending(path: Path) -> Path:
    return path.with_name(Source(path).name) if path.is_file() else path


def _stacked(tables: list[Matrix], notes: list[str]) -> Matrix:
    features = [_features(table) for table in tables]
    common = set.intersection(*map(set, features))
    names = [name for name in features[0] if name in common]
    # A column is text in all if it is in any.
    worded = [name for name in names if any(name in table.texts for table in tables)]
    numeric = [name for name in names if name not in worded]
    blocks, texts = [], {name: list[Any]() for name in worded}
    for table, own in zip(tables, features, strict=True):
        at = pd.Index(own).get_indexer(numeric)
        values = sp.csr_array(table.values) if sp.issparse(table.values) else table.values
        blocks.append(values if own == numeric else values[:, at])
        for name in worded:
            held = table.texts.get(name)
            texts[name].append(_spelled(values[:, own.index(name)]) if held is None else held)
    notes.append(
        f"{listed(table.origin for table in tables)} have the same features and other samples, so "
        "they are stacked"
    )
    if lost := sorted(set().union(*features) - common):
        notes.append(f"left out {len(lost):,} features that only some of them have: {listed(lost)}")
    sparse = any(map(sp.issparse, blocks))
    return replace(
        tables[0],
        values=sp.vstack(list(map(sp.csr_array, blocks)), "csr")
        if sparse
        else np.concatenate(blocks),
        ids=_ids(tables) if _has_ids(tables[0]) else None,
        columns=numeric,
        texts={name: np.concatenate(parts) for name, parts in texts.items()},
        counted=False,
    )


def _spelled(numbers: np.ndarray) -> np.ndarray:
    return np.array([None if np.isnan(x) else f"{x:.15g}" for x in numbers], dtype=object)


def _stacked_labels(pieces: dict[str, Labels], sizes: dict[str, int], by_id: bool) -> Labels:
    first = next(iter(pieces.values()))
    if by_id:
        values = np.concatenate([piece.values for piece in pieces.values()])
        ids = _ids(pieces.values())
        once = ~pd.Index(ids).duplicated()
        return replace(first, values=values[once], ids=ids[once])
    parts = [pieces[p].values if p in pieces else np.full(n, None) for p, n in sizes.items()]
    return replace(first, values=np.concatenate(parts), ids=None)
