"""What a model was trained on, and how new samples are lined up with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import ClassVar

import numpy as np
import pandas as pd
import scipy.sparse as sp

from viewknit.runtime import InputError, listed, saved
from viewknit.runtime.threads import thread_map
from viewknit.views.container import Views
from viewknit.views.join import place_rows, positions
from viewknit.views.kinds import Description
from viewknit.views.layout import Layout, as_frame
from viewknit.views.profile import Profile
from viewknit.views.stand_ins import cleared
from viewknit.views.table import Column, Matrix, rows_present


@dataclass(frozen=True)
class Samples:
    """Samples in the views and columns of a model, which may have been trained on others.

    A table that was not given is an empty sparse one, with `present` false. `graphs` hold the
    edges among these samples, and `links` their edges to the training samples. `known` is each
    sample's row among the training samples, or -1. Training samples have `descriptions`.
    """

    features: tuple[Matrix, ...]
    graphs: tuple[sp.csr_array, ...]
    links: tuple[sp.csr_array, ...]
    present: np.ndarray
    known: np.ndarray
    descriptions: tuple[Description, ...] = ()
    batch: pd.Categorical | None = None
    positions: np.ndarray | None = None

    @classmethod
    def of_training(cls, views: Views) -> "Samples":
        given = views.features, views.graphs, views.graphs, views.present
        return cls(*given, np.arange(len(views)), views.descriptions, views.batch, views.positions)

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

    VERSION: ClassVar[int] = 2

    names: tuple[str, ...]
    layouts: tuple[Layout, ...]
    n_samples: int
    ids: np.ndarray | None
    graph_digest: str
    positioned: bool = False

    @classmethod
    def of(cls, views: Views, kinds: Sequence[str | None] | None = None) -> "Schema":
        """`kinds` are those that overrule the tables' own."""
        present = views.present

        def layout(v: int) -> Layout:
            table, about = views.table(v), views.descriptions[v]
            kind, named = (kinds[v] if kinds else None) or about.kind, table.columns is not None
            try:
                profile = Profile.of(table.values, present[:, v], about, kind, named)
            except InputError as error:
                raise InputError(f"view {about.name!r}: {error}") from error
            columns = int(table.values.shape[1]), table.columns, table.encoding
            return Layout(views.sources[v], *columns, profile, views.stand_ins[v])

        layouts = tuple(thread_map(layout, range(len(views.features))))
        positioned = views.positions is not None
        return cls(views.names, layouts, len(views), views.ids, _digest(views.graphs), positioned)

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple(layout.width for layout in self.layouts)

    @property
    def column_types(self) -> dict[str, Column]:
        """How the columns that were not plain numbers were read, for `Views` of new data."""
        return {column.name: column for layout in self.layouts for column in layout.encoding}

    def align(self, views: Views, model: str) -> Samples:
        """Match views and columns by name, or by position where there are no names.

        A table on another scale than the training one is refused, and so are positions that
        only one side has.
        """
        if self.positioned and views.positions is None:
            raise InputError(
                "the model was fitted with positions, so it knows regions and not types. "
                "Give the new samples' positions too"
            )
        if views.positions is not None and not self.positioned:
            raise InputError(
                "the new samples have positions, but the model was fitted without, so it knows "
                "types and not regions. Fit it with positions, or give none here"
            )
        n, n_tables, given = len(views), len(self.layouts), views.present
        sources = list(dict.fromkeys(views.sources))
        trained = list(dict.fromkeys(layout.source for layout in self.layouts))
        targets = (trained[at] for at in _match(sources, trained, "view"))
        source_of = dict(zip(targets, sources, strict=True))
        networks = _match(views.graph_names, self.names[n_tables:], "graph")
        features = [sp.csr_array((n, width), dtype=np.float32) for width in self.widths]
        graphs = [sp.csr_array((n, n)) for _ in self.names[n_tables:]]
        present = np.zeros((n, len(self.names)), bool)
        for v, layout in enumerate(self.layouts):
            source = source_of.get(layout.source)
            if source and (found := self._table(views, source, v, model)):
                if layout.stand_ins:
                    found = layout.stand_ins.taken_out(*found, self.names[v])
                features[v], present[:, v] = found
                if layout.profile:
                    layout.profile.check(*found, self.names[v], layout.columns)
        for graph, target in zip(views.graphs, networks, strict=True):
            graphs[target] = graph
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
        aligned = tuple(features), tuple(graphs), links, present, known
        return Samples(*aligned, batch=views.batch, positions=views.positions)

    def _table(
        self, views: Views, source: str, v: int, model: str
    ) -> tuple[Matrix, np.ndarray] | None:
        """The model's table `v` from the view `source`, and the samples that have it."""
        layout, name, frame = self.layouts[v], self.names[v], views.frame(source)
        own = views.table(views.names.index(source))
        encoded = any(column.type != "ignore" for column in layout.encoding)
        if frame is None and encoded and own.columns not in (None, layout.columns):
            frame = as_frame(own), np.arange(len(views))
        if frame is not None and layout.columns is not None:
            cells, rows = frame
            table = layout.encoded(cells, name, None if views.ids is None else views.ids[rows])
            present = np.zeros(len(views), bool)
            values, present[rows], *_ = cleared(table, rows_present(table, name), name)
            values = layout.arranged(replace(table, values=values), name, model)
            return place_rows(values, rows, len(views)), present
        # The tables that one source gives have the same endings to their names.
        if (given := source + name.removeprefix(layout.source)) not in views.table_names:
            return None
        at = views.names.index(given)
        return layout.arranged(views.table(at), name, model), views.present[:, at]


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
