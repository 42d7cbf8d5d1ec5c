"""The one validated container."""

import warnings
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import scipy.sparse as sp

from viewknit.runtime import InputError, listed
from viewknit.runtime.threads import thread_map
from viewknit.views.adapters import as_sources, named
from viewknit.views.blocks import comes_from
from viewknit.views.covariates import as_batch
from viewknit.views.droplets import empty_droplets
from viewknit.views.frame_ids import with_shared_ids
from viewknit.views.frames import ColumnTypes
from viewknit.views.join import join, place_nodes, place_rows
from viewknit.views.kinds import Description, describe
from viewknit.views.network import Network, as_network
from viewknit.views.positions import as_positions
from viewknit.views.stand_ins import StandIns, cleared
from viewknit.views.table import Matrix, Table, rows_present


class Views:
    """Named tables and networks about the same samples.

    Views with ids are joined by id, in the first one's order, with the ids that it lacks after
    those. A sample lacks a table if its id is absent or its row is all NaN, and lacks a network
    if it has no edge there. Codes such as -999 become NaN, except in a column of a declared type.

    Parameters
    ----------
    features : dict, list, MuData or one table
        NumPy, SciPy sparse, Dask or Zarr arrays, pandas or Polars frames, AnnData, or `Table`.
    graphs : dict, list or one network
        Square matrices, edge lists as frames, networkx graphs, or `Network`.
    batch : array, Series, dict or DataFrame
        Each sample's batch, such as its donor, site or lane, whose effect is to be corrected. It
        is joined by id if it has ids. With several columns, each combination is a batch.
    positions : array or DataFrame of shape (n_samples, 2) or (n_samples, 3)
        Where each sample lies, in one unit for all axes; joined by id if it has ids. Clusters are
        then regions, such as tissue domains, and not types. Each batch is a section of its own.
    column_types : dict
        By a column's name, its type where the guess is wrong: "number", "amount", "ordered",
        "category", "date", "text" or "ignore".
    keep_empty : bool
        Keep the rows that look like the empty droplets of an unfiltered single-cell matrix, and
        those that look filled in for samples that lack a table.

    Attributes
    ----------
    features, graphs : tuple
        The tables and the symmetric adjacency matrices, with their rows in one order.
    names : tuple of str
        The tables' names, then the networks'.
    ids : ndarray or None
    batch : Categorical or None
    positions : ndarray or None
    present : ndarray of bool, shape (n_samples, n_views)
    columns, categories : tuple
        For each table, its column names or None, and the levels of its text columns.
    sources : tuple of str
        For each table, the name of the given view that it comes from.
    notes : list of str
        What was left out or converted. Each is also a warning.

    Raises
    ------
    InputError
        If a view is malformed, or the views cannot be joined. The message names the view.

    Examples
    --------
    >>> import pandas as pd
    >>> rna = pd.DataFrame({"gene": [1.0, 2.0]}, index=["a", "b"])
    >>> protein = pd.DataFrame({"tag": [5.0, 6.0]}, index=["c", "a"])
    >>> views = Views({"rna": rna, "protein": protein})
    >>> views.ids.tolist(), views.present.tolist()
    (['a', 'b', 'c'], [[True, True], [True, False], [False, True]])
    """

    features: tuple[Matrix, ...]
    graphs: tuple[sp.csr_array, ...]

    def __init__(
        self,
        features: Any = None,
        graphs: Any = None,
        *,
        batch: Any = None,
        positions: Any = None,
        column_types: ColumnTypes | None = None,
        keep_empty: bool = False,
    ) -> None:
        sources, self.notes = as_sources(
            with_shared_ids(named(features, "view")), column_types or {}
        )
        tables = {name: table for s in sources.values() for name, table in s.tables.items()}
        networks = {name: as_network(data, name) for name, data in named(graphs, "graph").items()}
        if not tables and not networks:
            raise InputError("there are no views: give at least one table or network")
        if clash := tables.keys() & networks.keys():
            raise InputError(f"a table and a network are both named {listed(clash)}")
        held = {name: rows_present(table, name) for name, table in tables.items()}
        self.names = (*tables, *networks)
        self.ids, places = join(
            {name: view.ids for name, view in (tables | networks).items()},
            {name: len(rows) for name, rows in held.items()}
            | {name: network.adjacency.shape[0] for name, network in networks.items()},
        )
        n = len(places[self.names[0]] if self.ids is None else self.ids)
        self.features = tuple(place_rows(t.values, places[name], n) for name, t in tables.items())
        self.graphs = tuple(
            place_nodes(g.adjacency, places[name], n) for name, g in networks.items()
        )
        self.columns = tuple(table.columns for table in tables.values())
        self.categories = tuple(table.categories for table in tables.values())
        self.sources = tuple(name for name, source in sources.items() for _ in source.tables)
        self._headers = tuple(replace(table, values=None, ids=None) for table in tables.values())
        self._has_table = np.zeros((n, len(tables)), bool)
        for position, (name, rows) in enumerate(held.items()):
            self._has_table[places[name], position] = rows
        self._frames = {
            name: (source.frame, _inverse(places[name], n))
            for name, source in sources.items()
            if source.frame is not None
        }
        self.notes += [
            f"network {name!r} holds distances, so each sample is linked to its nearest"
            for name, network in networks.items()
            if network.distances
        ]
        self.stand_ins = tuple(self._clear(v, not keep_empty) for v in range(len(tables)))
        for name, table in {} if keep_empty else tables.items():
            if (empty := empty_droplets(table, name)) is not None:
                self._set_aside(places[name][empty & held[name]], name)
                break
        self.batch: pd.Categorical | None = self.with_batch(batch).batch
        self.positions: np.ndarray | None = self.with_positions(positions).positions
        for note in self.notes:
            warnings.warn(note, stacklevel=2)

    def _clear(self, v: int, of_filler: bool) -> StandIns | None:
        before, after = self.features[:v], self.features[v + 1 :]
        others = (*before, *after, *self.graphs) if of_filler else ()
        found = cleared(self.table(v), self._has_table[:, v], self.names[v], others)
        self.features, self._has_table[:, v] = (*before, found.values, *after), found.present
        self.notes += found.notes
        return found.stand_ins

    def _set_aside(self, droplets: np.ndarray, name: str) -> None:
        self._has_table[droplets] = False
        self.notes.append(
            f"view {name!r} is unfiltered: {len(droplets):,} of its barcodes are empty droplets, "
            "and are set aside"
        )

    def with_batch(self, batch: Any) -> "Views":
        """The same views with another `batch`, or with None.

        Returns
        -------
        Views
            A copy that shares the tables and networks.

        Raises
        ------
        InputError
            If a sample that has a view gets no batch.
        """
        other = copy(self)
        other.batch = (
            None if batch is None else as_batch(batch, self.ids, self.present.sum(axis=1) > 0)
        )
        return other

    def with_positions(self, positions: Any) -> "Views":
        """The same views with other `positions`, or with None.

        Returns
        -------
        Views
            A copy that shares the tables and networks.

        Raises
        ------
        InputError
            If there is no table, or a sample that has a view gets no two or three coordinates.
        """
        other = copy(self)
        other.positions = None
        if positions is not None:
            if not self.features:
                raise InputError("positions need a table, to show what lies around each sample")
            other.positions = as_positions(positions, self.ids, self.present.sum(axis=1) > 0)
        return other

    def table(self, position: int) -> Table:
        """One table, with all that is known of its columns.

        Returns
        -------
        Table
            Its values are `features[position]`, of shape (n_samples, n_columns).
        """
        return replace(self._headers[position], values=self.features[position], ids=self.ids)

    def frame(self, source: str) -> tuple[pd.DataFrame, np.ndarray] | None:
        """The frame that was given under this name, and the samples that its rows belong to.

        Returns
        -------
        (DataFrame, ndarray of shape (n_rows,)) or None
            None unless it held more than plain numbers.
        """
        if source not in self._frames:
            return None
        frame, rows = self._frames[source]
        return frame.iloc[rows[rows >= 0]], np.flatnonzero(rows >= 0)

    @cached_property
    def descriptions(self) -> tuple[Description, ...]:
        """Each table's kind, and the reason for it. Every method and `inspect` go by these."""

        def of(v: int) -> Description:
            return describe(self.table(v), self.names[v], self._has_table[:, v])

        return tuple(thread_map(of, range(len(self.features))))

    @property
    def present(self) -> np.ndarray:
        """Which views each sample has, of shape (n_samples, n_views)."""
        linked = [np.diff(graph.indptr) > 0 for graph in self.graphs]
        return np.column_stack([self._has_table, *linked])

    @property
    def table_names(self) -> tuple[str, ...]:
        """The names of `features`."""
        return self.names[: len(self.features)]

    @property
    def graph_names(self) -> tuple[str, ...]:
        """The names of `graphs`."""
        return self.names[len(self.features) :]

    @property
    def shape(self) -> tuple[int, int]:
        """The number of samples, and of columns in all tables."""
        return len(self), sum(table.shape[1] for table in self.features)

    def __len__(self) -> int:
        return len(self._has_table)

    def __getitem__(self, rows: Any) -> "Views":
        """These samples, with the edges among them."""
        if isinstance(rows, tuple) and len(rows) == 2 and rows[1] in (..., slice(None)):
            rows = rows[0]
        if isinstance(rows, str | tuple):
            raise TypeError("Views are indexed by rows; the tables are in .features")
        if not isinstance(rows, slice):
            rows = np.atleast_1d(np.arange(len(self))[rows])
        part = copy(self)
        part.features = tuple(table[rows] for table in self.features)
        part.graphs = tuple(graph[rows][:, rows] for graph in self.graphs)
        part.ids = None if self.ids is None else self.ids[rows]
        part.batch = None if self.batch is None else self.batch[rows].remove_unused_categories()
        part.positions = None if self.positions is None else self.positions[rows]
        part._has_table = self._has_table[rows]
        part._frames = {name: (frame, at[rows]) for name, (frame, at) in self._frames.items()}
        vars(part).pop("descriptions", None)
        return part

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        raise TypeError("Views hold several tables and are not one array; see .features")

    def __repr__(self) -> str:
        sizes = [f"{table.shape[1]} columns" for table in self.features]
        sizes += [f"{graph.nnz // 2} edges" for graph in self.graphs]
        parts = (f"{name}: {size}" for name, size in zip(self.names, sizes, strict=True))
        return f"Views({len(self)} samples; {', '.join(parts)})"


def _inverse(place: np.ndarray, n: int) -> np.ndarray:
    """For each of `n` samples, the row that was moved there, or -1."""
    rows = np.full(n, -1)
    rows[place] = np.arange(len(place))
    return rows


def as_views(data: Any, column_types: ColumnTypes | None = None) -> Views:
    """`data` itself if it is `Views`; otherwise the views that it holds."""
    if isinstance(data, Views):
        return data
    if isinstance(data, Network) or comes_from(data, "networkx"):
        return Views(graphs=[data])
    return Views(data, column_types=column_types)
