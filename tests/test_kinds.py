"""Kinds are told rightly, and a small change in the data makes a small change in the result."""

import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import viewknit as vk
from tests.preparing import coordinates, counts, likeness, recovered
from viewknit.views.kinds import detect_kind
from viewknit.views.prepare import fit_preparation

GROUPS = np.arange(180) % 3


def shifted(rng, d, share=0.1):
    return (rng.normal(size=(3, d)) * (rng.random((3, d)) < share))[GROUPS]


def logged(table, total=1e4):
    return np.log1p(table / table.sum(axis=1, keepdims=True) * total)


def abundances(rng, top=24):
    logs = rng.normal(top, 2.5, 500) + shifted(rng, 500) + rng.normal(0, 0.5, (180, 500))
    logs += rng.normal(0, 0.4, (180, 1))
    return np.where(rng.random(logs.shape) < 1 / (1 + np.exp(logs - top + 2)), 0, logs)


def flow(rng):
    bright = np.arange(12) % 3 == GROUPS[:, None]
    return bright * rng.lognormal(7.5, 0.9, (180, 12)) + rng.normal(30, 80, (180, 12))


def methylation(rng):
    logits = rng.choice([-3, 0, 3], 600) + shifted(rng, 600) + rng.normal(0, 0.6, (180, 600))
    return 1 / (1 + np.exp(-logits))


MAKERS = {
    "raw": ("rna", counts),
    "corrected": ("rna", lambda rng: counts(rng) * rng.uniform(0.5, 1, (180, 700))),
    "per million": ("rna", lambda rng: np.expm1(logged(counts(rng), 1e6))),
    "log-normalised": ("log_rna", lambda rng: logged(counts(rng))),
    "log2 per million": ("log_rna", lambda rng: logged(counts(rng), 1e6) / np.log(2)),
    "panel": ("counts", lambda rng: counts(rng, 90, 100)),
    "mass spectrometry": ("abundances", lambda rng: 2 ** abundances(rng) - 1),
    "in small units": ("abundances", lambda rng: 2 ** abundances(rng, 12) - 1),
    "logged, 0 if lost": ("abundances", abundances),
    "flow": ("cytometry", flow),
    "methylation": ("shares", methylation),
    "microarray": (
        "logged",
        lambda rng: (
            rng.uniform(5, 12, 300) + shifted(rng, 300, 0.3) + rng.normal(0, 0.6, (180, 300))
        ),
    ),
}


@pytest.mark.parametrize("name", MAKERS)
@settings(max_examples=3)
@given(st.integers(0, 10**6))
def test_each_assay_gets_its_kind_and_shows_its_groups(name, seed):
    kind, make = MAKERS[name]
    table = make(np.random.default_rng(seed))
    assert detect_kind(table) == kind
    assert recovered(coordinates(table), GROUPS) > 0.9


@pytest.mark.parametrize("name", MAKERS)
@settings(max_examples=2)
@given(st.integers(0, 10**6))
def test_small_changes_make_small_changes(name, seed):
    rng = np.random.default_rng(seed)
    table = MAKERS[name][1](rng).astype(float)
    plain, kind = coordinates(table), detect_kind(table)
    one_cell = table.copy()
    one_cell[0, :2] = table[0, 0] * 0.63 + 0.21, -0.1
    extra = np.column_stack([table, rng.permutation(table[:, 0])])
    for changed in (sp.csr_array(table), one_cell, extra):
        assert detect_kind(changed) == kind
        assert likeness(plain, coordinates(changed)) > 0.95
    rows = rng.permutation(180)[:120]
    assert detect_kind(table[rows]) == kind
    assert likeness(plain[rows, :2], coordinates(table[rows])[:, :2]) > 0.9


def test_logged_counts_give_the_coordinates_of_the_raw_ones():
    table = counts(np.random.default_rng(0))
    assert likeness(coordinates(table), coordinates(logged(table))) > 0.98


def test_heavy_tails_are_logged_but_a_far_group_is_not():
    rng = np.random.default_rng(0)
    far = rng.normal(20, 4, 600) + 100 * (np.arange(600) < 60)
    table = np.column_stack([rng.lognormal(3, 1.5, 600), far, rng.normal(0, 1, 600)])
    bent = fit_preparation(table, np.ones(600, bool), "continuous").scaling.curve.cofactors > 0
    assert bent.tolist() == [True, False, False]


def test_what_is_declared_is_believed_unless_the_values_belie_it():
    rng = np.random.default_rng(0)
    flat = rng.poisson(0.05, (100, 300))
    peaks = [f"chr1:{100 * i}-{100 * i + 50}" for i in range(300)]
    views = vk.Views(
        {
            "plain": flat,
            "gex": flat,
            "given": vk.Table(flat, kind="peaks"),
            "headed": vk.Table(flat, columns=peaks),
            "rna_scaled": rng.normal(size=(100, 300)),
            "protein": rng.normal([70, 1.7], [9, 0.1], (100, 2)),
        }
    )
    found = [about.kind for about in views.descriptions]
    assert found == ["words", "rna", "peaks", "peaks", "normalised", "continuous"]
    with pytest.raises(vk.InputError, match="'view0': the kind must be one of"):
        vk.FusedClustering(2).fit(vk.Table(flat, kind="sound"))


def test_anndata_is_split_by_feature_type_and_tags_are_no_view():
    anndata = pytest.importorskip("anndata")
    rng = np.random.default_rng(0)
    cells = anndata.AnnData(np.hstack([counts(rng), counts(rng, 14, 100)]).astype("f4"))
    types = ["Gene Expression", "Antibody Capture", "Multiplexing Capture"]
    cells.var["feature_types"] = np.repeat(types, [700, 11, 3])
    cells.var_names = [*cells.var_names[:710], "Hashtag_1", "a", "b", "c"]
    with pytest.warns(UserWarning, match="left out"):
        views = vk.Views({"cells": cells, "hto": cells[:, 711:].copy()})
    assert [(d.name, d.kind, len(d.owners)) for d in views.descriptions] == [
        ("cells", "rna", 700),
        ("cells:protein", "protein", 10),
    ]
    assert len(views.notes) == 3
    done = anndata.AnnData(logged(counts(rng)), uns={"log1p": {"base": None}})
    assert vk.Views(done).descriptions[0].reason.startswith("declared as log_rna")


def with_droplets(rng, depths):
    cells = counts(rng)
    return np.vstack([cells, rng.poisson(cells.sum(axis=0) / cells.sum() * depths[:, None])])


@pytest.mark.parametrize("depths", [[1, 2, 20], [40, 50, 60], [0, 1, 3, 45]])
def test_empty_droplets_are_set_aside_in_every_view(depths):
    rng = np.random.default_rng(0)
    rna = sp.csr_array(with_droplets(rng, rng.choice(depths, 1500)))
    tables = {"first": rna, "second": rng.poisson(9, (1680, 10))}
    with pytest.warns(UserWarning, match="1,500 of its barcodes are empty droplets"):
        views = vk.Views(tables)
    assert views.present[:180].all() and not views.present[180:].any()
    assert vk.Views(tables, keep_empty=True).present.all()


@pytest.mark.parametrize("one_type", [False, True])
def test_shallow_cells_are_no_droplets(one_type):
    rng = np.random.default_rng(0)
    table = counts(rng, level=40)
    shallow = GROUPS == 0 if one_type else np.arange(180) >= 60
    table[shallow] = rng.binomial(table[shallow], 0.01)
    assert vk.Views(table).present.all()


def test_distances_become_a_network_and_similarities_stay_one():
    from sklearn.neighbors import kneighbors_graph

    points = np.random.default_rng(0).normal(size=(180, 8)) + 5 * np.eye(3, 8)[GROUPS]
    apart = np.linalg.norm(points[:, None] - points, axis=2)
    nearest = sp.csr_array(kneighbors_graph(points, 10, mode="distance"))
    for distances in (apart, np.triu(apart) ** 2, nearest, nearest.maximum(nearest.T)):
        with pytest.warns(UserWarning, match="holds distances"):
            edges = vk.Views(graphs=[distances]).graphs[0].tocoo()
        assert np.mean(GROUPS[edges.row] == GROUPS[edges.col]) > 0.8
        assert np.corrcoef(edges.data, apart[edges.row, edges.col])[0, 1] < 0
    alike = np.exp(-apart) - np.eye(180)
    for weights in (alike, nearest.astype(bool) * alike, vk.Network(apart, distances=False)):
        assert not vk.Views(graphs=[weights]).notes


# By a view's name: the kind that it has under that name, and those that fit it without one.
AGREED = {
    "rna": ("rna", "rna"),
    "rna_log": ("log_rna", "log_rna"),
    "rna_pcs": ("embedding", "embedding"),
    "adt": ("protein", "protein"),
    "prot": ("protein", "protein"),
    "adt_scaled": ("normalised", "normalised"),
    "atac": ("peaks", "peaks"),
    "methylation": ("shares", "shares"),
    "mrna": ("logged", "logged"),
    "mirna": ("logged", "logged"),
    "protein": ("normalised", "normalised"),
    "mutation": ("categories", "categories"),
    "copy_number": ("normalised", "normalised"),
    ("tcga_brca348", "rna"): ("normalised", "normalised"),
    ("pbmc_citeseq", "protein"): ("protein", "protein"),
    ("cbmc_citeseq", "rna"): ("log_rna", "log_rna"),
    ("cbmc_citeseq", "prot"): ("logged", "continuous"),
}


def real_views(folder):
    for path in sorted([*folder.glob("cells/*.npz"), *folder.glob("omics/*.npz")]):
        held = np.load(path)
        for at, name in enumerate(held["names"]):
            if f"X{at}" in held:
                yield path.stem, str(name), held[f"X{at}"]
            else:
                parts = tuple(held[f"X{at}_{part}"] for part in ("data", "indices", "indptr"))
                yield path.stem, str(name), sp.csr_array(parts, tuple(held[f"X{at}_shape"]))
    for path in sorted([*folder.glob("omics/*.h5*"), *folder.glob("omics/*.tar.gz")]):
        views = vk.read(path).views
        for name, table in zip(views.names, views.features, strict=True):
            yield path.stem, name, table
    for name in ("mrna", "mirna", "protein"):
        path = folder / f"omics/tcga_breast/train_{name}.csv"
        yield "tcga_breast", name, pd.read_csv(path, index_col=0).to_numpy()


def test_every_real_view_gets_the_kind_that_its_makers_describe(data_folder):
    pytest.importorskip("anndata")
    seen = 0
    for study, name, table in real_views(data_folder):
        with warnings.catch_warnings():
            warnings.filterwarnings("error", ".*droplets")
            found = tuple(vk.Views(X).descriptions[0].kind for X in ({name: table}, [table]))
        assert found == (AGREED.get((study, name)) or AGREED[name]), (study, name)
        seen += 1
    assert seen >= 30


@pytest.mark.parametrize("lost_as", [0, np.nan])
@pytest.mark.parametrize("absent", [False, True])
def test_a_lost_abundance_counts_only_where_chance_does_not_explain_it(lost_as, absent):
    rng = np.random.default_rng(0)
    effects = -12 * (rng.random((3, 600)) < 0.03)[GROUPS] if absent else shifted(rng, 600)
    logs = rng.normal(23, 2.5, 600) + effects + rng.normal(0, 0.5, (180, 600))
    limits = rng.normal(22, 1.5, (180, 1))
    lost = rng.random(logs.shape) < 1 / (1 + np.exp(logs - limits))
    assert recovered(coordinates(np.where(lost, lost_as, 2**logs)), GROUPS) > 0.9


def test_whole_measurements_in_their_own_units_are_no_panel():
    rng = np.random.default_rng(0)
    bounded = rng.normal([45, 170, 70, 120, 38], [9, 9, 12, 14, 6], (300, 5))
    table = np.hstack([bounded, rng.lognormal([10, 3, 5, 2], 1, (300, 4))]).round()
    assert detect_kind(table) == "continuous"


@pytest.mark.parametrize("signed", [False, True])
def test_a_timestamp_makes_no_fixed_total_or_length(signed):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(180, 10)) + 2 * rng.normal(size=(3, 10))[GROUPS] + 20 * (not signed)
    table = np.column_stack([table, 1.6e9 + rng.integers(30_000_000, size=180)])
    assert detect_kind(table) == "continuous"
    assert (
        vk.metrics.accuracy(GROUPS, vk.FusedClustering(3, random_state=0).fit_predict(table)) > 0.97
    )
