"""Whatever a user holds, as named tables."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from viewknit.runtime import InputError, check_memory, listed, require
from viewknit.views.blocks import comes_from, take_rows
from viewknit.views.frame_ids import split_ids
from viewknit.views.frames import ColumnTypes, as_pandas, choose_encoding, frame_tables, is_numeric
from viewknit.views.kinds.declared import is_tag_column, is_tag_view, kind_by_name
from viewknit.views.matrices import WIDE, dense
from viewknit.views.table import Column, Table, as_matrix

# The columns of a matrix are typed by this many of its rows.
TYPED_ROWS = 10_000


@dataclass(frozen=True)
class Source:
    """One thing that was given: its tables by name, and what was left out of them.

    `frame` is kept where it was not plain numbers, so that a model can read it in its own way.
    """

    tables: dict[str, Table]
    frame: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def given_columns(self) -> set[str]:
        tables = self.tables.values()
        used = {column for table in tables for column in table.columns or ()}
        return used | {column.name for table in tables for column in table.encoding}


def as_sources(
    given: Mapping[str, Any], column_types: ColumnTypes
) -> tuple[dict[str, Source], list[str]]:
    """Each given view, less those of multiplexing tags; and notes on all that was left out."""
    tags = [name for name, data in given.items() if is_tag_view(name) and not _has_kind(data)]
    tags = tags if len(tags) < len(given) else []
    sources = {n: _as_source(data, n, column_types) for n, data in given.items() if n not in tags}
    names = [name for source in sources.values() for name in source.tables]
    if clash := {name for name in names if names.count(name) > 1}:
        raise InputError(f"two views would be named {listed(clash)}; rename one")
    if declared := {column for column, kind in column_types.items() if isinstance(kind, str)}:
        for source in sources.values():
            declared -= source.given_columns
    if declared:
        raise InputError(
            f"a type is given for {listed(sorted(declared))}, but no view has such a column"
        )
    notes = [f"view {name!r} holds multiplexing tags, and is left out" for name in tags]
    return sources, notes + [note for source in sources.values() for note in source.notes]


def _has_kind(data: Any) -> bool:
    return isinstance(data, Table) and data.kind is not None


def _as_source(data: Any, name: str, column_types: ColumnTypes) -> Source:
    if comes_from(data, "anndata"):
        return _from_anndata(data, name, column_types)
    if comes_from(data, "pandas", "polars", "pyarrow"):
        return _from_frame(*split_ids(as_pandas(data), name), name, column_types)
    table = _checked(data if isinstance(data, Table) else Table(data), name)
    if table.values.dtype.kind not in "biuf":
        frame = pd.DataFrame(table.values, columns=table.columns)
        _refuse_objects(frame, name)
        source = _from_frame(frame, table.ids, name, column_types)
        own = source.tables[name]
        plain = table.columns is None and not any(t.encoding for t in source.tables.values())
        own = replace(own, kind=table.kind or own.kind, columns=None if plain else own.columns)
        return Source({name: own}) if plain else replace(source, tables=source.tables | {name: own})
    return _from_matrix(table, name, column_types)


def _refuse_objects(frame: pd.DataFrame, name: str) -> None:
    """scikit-learn expects a TypeError for an array that holds a dict or a list."""
    for cell in frame.to_numpy().flat:
        if not pd.api.types.is_scalar(cell):
            raise TypeError(
                f"view {name!r} holds {cell!r}: each argument must be a string or a real number"
            )


def _checked(table: Table, name: str) -> Table:
    """A table with a 2-D matrix, and ids and columns that fit it."""
    values = table.values
    if comes_from(values, "zarr", "h5py"):
        values = require("dask.array", "dask").from_array(values)
    values = as_matrix(values, name)
    ids = None if table.ids is None else np.asarray(pd.Series(table.ids))
    columns = None if table.columns is None else [str(column) for column in table.columns]
    for labels, size, what in (
        (ids, values.shape[0], "rows"),
        (columns, values.shape[1], "columns"),
    ):
        if labels is not None and len(labels) != size:
            raise InputError(f"view {name!r} has {size} {what} but {len(labels)} names for them")
    encoding = table.encoding or tuple(
        Column(column, "category", "declared", levels)
        for column, levels in table.categories.items()
    )
    return replace(table, values=values, ids=ids, columns=columns, encoding=encoding)


def _from_frame(frame: pd.DataFrame, ids: Any, name: str, column_types: ColumnTypes) -> Source:
    frame = frame.copy(deep=False)
    frame.columns = [str(column) for column in frame.columns]
    dtypes = set(frame.dtypes)
    if dtypes and all(isinstance(t, pd.SparseDtype) and t.fill_value == 0 for t in dtypes):
        table = Table(sp.csr_array(frame.sparse.to_coo()), ids, frame.columns)
        return _from_matrix(_checked(table, name), name, column_types)
    if frame.empty:
        as_matrix(frame.to_numpy(), name)
    encoding = choose_encoding(frame, column_types)
    tables = frame_tables(frame, encoding, name, ids)
    notes = _notes(encoding, name, column_types)
    tables = {key: _checked(table, key) for key, table in tables.items()}
    return Source(tables, None if not encoding and is_numeric(frame) else frame, notes)


def _from_matrix(table: Table, name: str, column_types: ColumnTypes) -> Source:
    """A matrix with named columns is typed as a frame is, by its first rows.

    It stays where and as it is unless some column has to be converted.
    """
    columns = table.columns
    if not columns or table.categories:
        return Source({name: table})
    wide = len(columns) > WIDE
    doubtful = [
        at for at, c in enumerate(columns) if not wide or c in column_types or is_tag_column(c)
    ]
    if not doubtful:
        return Source({name: table})
    head = dense(take_rows(table.values[:TYPED_ROWS][:, doubtful]))
    encoding = choose_encoding(
        pd.DataFrame(head, columns=[columns[at] for at in doubtful]), column_types
    )
    if any(column.type not in ("ignore", "number", "amount") for column in encoding):
        check_memory(24 * math.prod(table.values.shape), f"converting the columns of view {name!r}")
        frame = pd.DataFrame(dense(take_rows(table.values)), columns=columns)
        source = _from_frame(frame, table.ids, name, column_types)
        return replace(source, tables={name: replace(source.tables[name], kind=table.kind)})
    ignored = {column.name for column in encoding if column.type == "ignore"}
    if ignored:
        kept = [at for at, column in enumerate(columns) if column not in ignored]
        values = as_matrix(table.values[:, kept], name)
        table = replace(table, values=values, columns=[columns[at] for at in kept])
    notes = _notes(encoding, name, column_types)
    return Source({name: replace(table, encoding=encoding)}, notes=notes)


def _notes(encoding: tuple[Column, ...], name: str, column_types: ColumnTypes) -> list[str]:
    """What was left out without being asked for, by reason."""
    ignored = [c for c in encoding if c.type == "ignore" and c.name not in column_types]
    return [
        f"view {name!r}: {listed(c.name for c in ignored if c.reason == why)} left out ({why})"
        for why in dict.fromkeys(column.reason for column in ignored)
    ]


def _from_anndata(data: Any, name: str, column_types: ColumnTypes) -> Source:
    """A table for each 10x feature type. The first keeps the name; the others are "NAME:KIND"."""
    if data.X is None:
        raise InputError(f"view {name!r} is an AnnData without X")
    values = data.X if not data.isbacked else data.to_memory().X
    whole = _checked(Table(values, data.obs_names, data.var_names), name)
    types = data.var.get("feature_types", pd.Series("", data.var_names)).astype(str).to_numpy()
    tables: dict[str, Table] = {}
    notes = []
    for label in dict.fromkeys(types):
        at = np.flatnonzero(types == label)
        if len(at) < len(types) and is_tag_view(label):
            notes.append(f"view {name!r}: the {len(at)} features of type {label!r} are left out")
            continue
        kind = kind_by_name(label) or kind_by_name(name)
        if "log1p" in data.uns and kind in (None, "rna"):
            kind = "log_rna"
        elif not kind_by_name(label):
            kind = None
        part = whole if len(at) == len(types) else Table(whole.values[:, at], whole.ids)
        key = f"{name}:{kind_by_name(label) or label}" if tables else name
        source = _from_matrix(
            replace(part, columns=[whole.columns[i] for i in at], kind=kind), key, column_types
        )
        tables |= source.tables
        notes += source.notes
    return Source(tables, notes=notes)


def is_collection(data: Any) -> bool:
    """Whether `data` names or lists several views. Nested lists of numbers are one table."""
    if isinstance(data, list | tuple):
        return not data or any(_is_two_dimensional(item) for item in data[:2])
    # SciPy's dictionary of keys is a Mapping too.
    return (isinstance(data, Mapping) and not sp.issparse(data)) or comes_from(data, "mudata")


def _is_two_dimensional(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return bool(item) and isinstance(item[0], list | tuple | np.ndarray)
    return not isinstance(item, np.ndarray | np.generic | int | float | str) or np.ndim(item) > 1


def named(data: Any, prefix: str) -> dict[str, Any]:
    """The views of `data` by name; those of a list are numbered."""
    if comes_from(data, "mudata"):
        return dict(data.mod)
    if isinstance(data, Mapping) and is_collection(data):
        return {str(name): item for name, item in data.items()}
    items = [] if data is None else data if is_collection(data) else [data]
    return {f"{prefix}{position}": item for position, item in enumerate(items)}
