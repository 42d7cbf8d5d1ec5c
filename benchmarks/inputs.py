"""Generated inputs of any size, as the arguments of `Views` and as files."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import scipy.sparse as sp

import viewknit as vk

LARGEST_CSV = 10_000


@dataclass(frozen=True)
class Input:
    tables: dict
    y: np.ndarray
    graphs: dict = field(default_factory=dict)
    batch: np.ndarray | None = None
    positions: np.ndarray | None = None

    @classmethod
    def of(cls, data, rows=slice(None)):
        views = data.views[rows]
        tables = dict(zip(views.table_names, views.features, strict=True))
        graphs = dict(zip(views.graph_names, views.graphs, strict=True))
        return cls(tables, pd.factorize(data.labels)[0][rows], graphs)

    def views(self):
        return vk.Views(self.tables, self.graphs, batch=self.batch, positions=self.positions)

    def written(self, folder):
        """The arguments that name it as files, and its ids: CSV or Parquet, and .npz if sparse."""
        dense = not all(map(sp.issparse, self.tables.values()))
        ids = pd.RangeIndex(len(self.y), name="row")
        ids = pd.Index([f"s{row}" for row in ids], name="id") if dense else ids

        def file(name, table):
            if sp.issparse(table):
                sp.save_npz(path := f"{folder}/{name}.npz", table, compressed=False)
                return path
            frame = pd.DataFrame(table).set_axis(ids).add_prefix("x")
            if len(ids) <= LARGEST_CSV:
                frame.to_csv(path := f"{folder}/{name}.csv")
            else:
                frame.to_parquet(path := f"{folder}/{name}.parquet", row_group_size=50_000)
            return path

        arguments = [file(name, table) for name, table in self.tables.items()]
        for name, graph in self.graphs.items():
            arguments += ["--graph", file(name, graph)]
        for name, values in (("batch", self.batch), ("positions", self.positions)):
            arguments += [] if values is None else [f"--{name}", file(name, values)]
        return arguments, ids


def dense(n, n_classes=10):
    return Input.of(vk.datasets.large(n, n_classes=n_classes, seed=n))


def noisy(n):
    """So much noise that the classes overlap, and no cut is obvious."""
    data, rng = dense(n), np.random.default_rng(n)
    for table in data.tables.values():
        table += 1.5 * rng.standard_normal(table.shape, np.float32)
    return data


def batches(n):
    data, rng = dense(n), np.random.default_rng(0)
    batch = rng.integers(8, size=n)
    for table in data.tables.values():
        table += rng.normal(0, 0.3, (8, table.shape[1])).astype("f4")[batch]
    return replace(data, batch=batch)


def mosaic(n):
    """Each view is absent from one batch."""
    data = batches(n)
    for position, table in enumerate(data.tables.values()):
        table[data.batch == position] = np.nan
    return data


def text(n):
    """One table, with a column of twelve words that lean to the class."""
    data, rng = dense(n), np.random.default_rng(0)
    words = np.array(["".join(rng.choice(list("adeilnorst"), 7)) for _ in range(2000)])
    leaning = 20 * data.y[:, None] + rng.integers(20, size=(n, 6))
    picks = np.hstack([leaning, rng.integers(2000, size=leaning.shape)])
    frame = pd.DataFrame(next(iter(data.tables.values()))).add_prefix("x")
    return Input({"table": frame.assign(review=[" ".join(row) for row in words[picks]])}, data.y)


def communities(n, size=200, degree=12, inside=0.6):
    """No table, and many small communities whose sizes span a factor of four."""
    rng, shares = np.random.default_rng(0), np.geomspace(1, 4, n // size)
    y = rng.choice(len(shares), n, p=shares / shares.sum())
    sources, sizes = rng.integers(n, size=n * degree // 2), np.bincount(y)
    own = y[sources]
    alike = np.argsort(y)[(np.cumsum(sizes) - sizes)[own] + rng.integers(sizes[own])]
    targets = np.where(rng.random(len(own)) < inside, alike, rng.integers(n, size=len(own)))
    return Input({}, y, {"links": sp.csr_array((np.ones(len(own)), (sources, targets)), (n, n))})


def tissue(n, regions=8, types=12, genes=300):
    """Counts of single cells in wavy layers, which differ only in their mix of cell types."""
    rng = np.random.default_rng(0)
    xy = rng.random((n, 2))
    y = (regions * (xy[:, 0] + 0.05 * np.sin(12 * xy[:, 1]))).astype(int) % regions
    mixes = rng.dirichlet(np.full(types, 0.5), regions).cumsum(axis=1)
    kind = (rng.random((n, 1)) > mixes[y, :-1]).sum(axis=1)
    rates = np.exp(rng.normal(size=genes) + 2.5 * (rng.random((types, genes)) < 0.05))
    rates *= 100 / rates.sum(axis=1, keepdims=True)
    parts = np.array_split(kind, n // 10_000 + 1)
    counts = sp.vstack([sp.csr_array(rng.poisson(rates[part]).astype("f4")) for part in parts])
    return Input({"rna": counts}, y, positions=xy)


GENERATORS = {
    **{make.__name__: make for make in (dense, noisy, batches, mosaic, text, communities, tissue)},
    "many": lambda n: dense(n, n_classes=100),
    "crescents": lambda n: Input.of(vk.datasets.crescents(n)),
    "sparse": lambda n: Input.of(vk.datasets.cells(n, n_genes=30_000, n_proteins=200)),
    "network": lambda n: Input.of(vk.datasets.citations(n)),
}


def load(name, real=None):
    """The input named KIND-ROWS, or the file `real`, shuffled, for the name "real"."""
    if name == "real":
        data = vk.read(real)
        return Input.of(data, np.random.default_rng(0).permutation(len(data.views)))
    kind, _, n = name.partition("-")
    return GENERATORS[kind](int(n))
