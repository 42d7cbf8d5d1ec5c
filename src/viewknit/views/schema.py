"""What a model was trained on, and how new samples are lined up with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

import numpy as np
import pandas as pd
import scipy.sparse as sp

from viewknit.runtime import InputError, listed, saved
from viewknit.views.container import Views
from viewknit.views.join import positions
from viewknit.views.table import Matrix


@dataclass(frozen=True)
class Samples:
    """Samples in the views and columns of a model, which may have been trained on others.

    A table that was not given is an empty sparse one, with `present` false. `graphs` hold the
    edges among these samples, and `links` their edges to the training samples. `known` is each
    sample's row among the training samples, or -1.
    """

    features: tuple[Matrix, ...]
    graphs: tuple[sp.csr_array, ...]
    links: tuple[sp.csr_array, ...]
    present: np.ndarray
    known: np.ndarray

    @classmethod
    def of_training(cls, views: Views) -> "Samples":
        return cls(views.features, views.graphs, views.graphs, views.present, np.arange(len(views)))

    def __len__(self) -> int:
        return len(self.present)

    @property
    def tables(self) -> tuple[Matrix, ...]:
        """Every view as a table. A network's row marks the node itself and its neighbours."""
        rows = np.flatnonzero(self.known >= 0)
        own = (np.ones(len(rows)), (rows, self.known[rows]))
        closed = (
            links + (links.max() or 1) * sp.csr_array(own, links.shape) for links in self.links
        )
        return (*self.features, *closed)


def _digest(graphs: Sequence[sp.csr_array]) -> str:
    digest = sha256()
    for graph in graphs:
        for part in (graph.indptr, graph.sorted_indices().indices):
            digest.update(part.astype("<i8").tobytes())
    return digest.hexdigest()


@saved
@dataclass(frozen=True)
class Schema:
    """The views, columns and samples that a model was trained on."""

    names: tuple[str, ...]
    widths: tuple[int, ...]
    columns: tuple[list[str] | None, ...]
    categories: tuple[dict[str, list[str]], ...]
    n_samples: int
    ids: np.ndarray | None
    graph_digest: str

    @classmethod
    def of(cls, views: Views) -> "Schema":
        widths = tuple(int(table.shape[1]) for table in views.features)
        layout = (views.names, widths, views.columns, views.categories)
        return cls(*layout, len(views), views.ids, _digest(views.graphs))

    def align(self, views: Views, model: str) -> Samples:
        """Match views and columns by name, or by position where there are no names."""
        n, n_tables, given = len(views), len(self.widths), views.present
        tables = _match(views.table_names, self.names[:n_tables], "view")
        networks = _match(views.graph_names, self.names[n_tables:], "graph")
        features = [sp.csr_array((n, width), dtype=np.float32) for width in self.widths]
        graphs = [sp.csr_array((n, n)) for _ in self.names[n_tables:]]
        present = np.zeros((n, len(self.names)), bool)
        for source, target in enumerate(tables):
            features[target] = self._columns(views, source, target, model)
            present[:, target] = given[:, source]
        for source, target in enumerate(networks):
            graphs[target] = views.graphs[source]
        known = np.full(n, -1)
        if self.ids is not None and views.ids is not None:
            known = positions(views.ids, self.ids)
        elif graphs:
            # Training left out the samples that have no view.
            placed = np.flatnonzero(given.any(axis=1))
            among = graphs if len(placed) == n else [graph[placed][:, placed] for graph in graphs]
            if _digest(among) == self.graph_digest:
                known[placed] = np.arange(len(placed))
        rows = np.flatnonzero(known >= 0)
        to_training = sp.csr_array((np.ones(len(rows)), (rows, known[rows])), (n, self.n_samples))
        links = tuple(graph @ to_training for graph in graphs)
        for position, linked in enumerate(links):
            named = position in networks
            present[:, n_tables + position] = (np.diff(linked.indptr) > 0) | (named & (known >= 0))
        return Samples(tuple(features), tuple(graphs), links, present, known)

    def _columns(self, views: Views, source: int, target: int, model: str) -> Matrix:
        table, found, name = views.features[source], views.columns[source], self.names[target]
        wanted, width = self.columns[target], self.widths[target]
        if found is None or wanted is None or found == wanted:
            if table.shape[1] != width:
                raise InputError(
                    f"view {name!r}: X has {table.shape[1]} features, "
                    f"but {model} is expecting {width} features as input"
                )
            return table
        index = pd.Index(found)
        if len(repeated := index[index.duplicated() & index.isin(wanted)]):
            raise InputError(
                f"view {name!r} repeats the column names {listed(repeated.unique())}, "
                "so its columns must come in the order that the model was trained on"
            )
        first = np.flatnonzero(~index.duplicated())
        order = index[first].get_indexer(wanted)
        # A level that no new sample has is a column of zeros; a blank column is unknown.
        blanks = {
            f"{column}={level}": 0.0 if column in views.categories[source] else np.nan
            for column, levels in self.categories[target].items()
            if column in views.categories[source] or column in index
            for level in levels
        }
        lacking = np.flatnonzero(order < 0)
        if missing := [wanted[i] for i in lacking if wanted[i] not in blanks]:
            raise InputError(f"view {name!r} lacks the model's columns {listed(missing)}")
        table = table[:, first[order]]
        if len(lacking):
            table = table.astype(float)
            table[:, lacking] = [blanks[wanted[i]] for i in lacking]
        return table


def _match(given: Sequence[str], trained: Sequence[str], prefix: str) -> list[int]:
    """The model's view for each given one."""

    def numbered(names: Sequence[str]) -> bool:
        return list(names) == [f"{prefix}{i}" for i in range(len(names))]

    if given and numbered(given):
        if len(given) != len(trained):
            raise InputError(
                f"the model was trained on {len(trained)} {prefix}s ({listed(trained)}), but got "
                f"{len(given)} without names. Give them by name, so that it knows which are missing"
            )
        return list(range(len(given)))
    if unknown := [name for name in given if name not in trained]:
        raise InputError(f"the model has no {prefix} {listed(unknown)}; it has {listed(trained)}")
    return [trained.index(name) for name in given]
