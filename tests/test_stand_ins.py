"""Codes and filled-in rows give the result that NaN does, and real values are left alone."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import viewknit as vk
from tests.samples import blobs
from viewknit.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:view .*(missing value|filled in)")

RNG = np.random.default_rng(0)
GROUPS = np.arange(150) % 3
CLINIC = pd.DataFrame(
    {
        "score": RNG.integers(1, 4, 150) + GROUPS,
        "age": RNG.integers(30, 40, 150) + 12 * GROUPS,
        "ratio": RNG.normal(2 + GROUPS, 0.2).round(2),
        "level": RNG.normal(20 - 4 * GROUPS, 1).round(1),
    },
    dtype=float,
)
GAPS = RNG.random(CLINIC.shape) < 0.15
LACKING = RNG.random(150) < 0.4


def labels(X):
    return vk.FusedClustering(3, random_state=0).fit_predict(X)


@pytest.mark.parametrize("code", [-1, -9, -99, -999, -999.9, 99, 999, 9998, 77_777, -32768, 1e30])
@pytest.mark.parametrize("stored", [pd.DataFrame, np.array, np.float32, sp.csr_array])
def test_a_code_is_a_missing_value(code, stored):
    with pytest.warns(UserWarning, match="is read as a missing value in '(score|0)'"):
        views = vk.Views(stored(CLINIC.mask(GAPS, code)))
    clean = vk.Views(stored(CLINIC.mask(GAPS)))
    found, expected = (sp.csr_array(v.features[0]).toarray() for v in (views, clean))
    assert np.array_equal(found, expected, equal_nan=True)


def test_the_given_table_is_not_changed():
    table = CLINIC.mask(GAPS, -999).to_numpy().astype(np.int16)
    before = table.copy()
    assert np.array_equal(np.isnan(vk.Views(table).features[0]), GAPS)
    assert np.array_equal(table, before)


def test_several_codes_are_found_together():
    table = CLINIC.mask(GAPS, 777).mask(GAPS & (GROUPS == 0)[:, None], 999)
    assert np.array_equal(np.isnan(vk.Views(table).features[0]), GAPS)


def test_codes_in_a_dask_array():
    array = pytest.importorskip("dask.array").from_array(CLINIC.mask(GAPS, 999).to_numpy(), (40, 3))
    assert np.array_equal(np.isnan(vk.Views(array).features[0].compute()), GAPS)


@pytest.mark.parametrize(
    "column",
    [
        RNG.choice([9, 19, 29, 999], 150),
        RNG.choice([0, 999], 150),
        RNG.integers(60, 100, 150),
        RNG.integers(-9, 10, 150),
        RNG.integers(-1, 3, 150),
        RNG.choice([-1, 1], 150),
        np.log2(RNG.poisson(3, 150) * 2 + 0.5),
    ],
)
def test_values_that_only_look_like_codes_stay(column):
    views = vk.Views(CLINIC.assign(odd=column))
    assert not views.notes
    assert np.array_equal(views.features[0][:, -1], column)


def test_one_gene_among_thousands_shows_no_code():
    genes = RNG.poisson(8, (12, 3000))
    genes[:2, 0] = 99
    assert not vk.Views(genes).notes


def test_a_declared_column_keeps_its_values():
    table = CLINIC.mask(GAPS, 999)
    values = vk.Views(table, column_types={"age": "number"}).features[0]
    assert np.array_equal(values[:, 1], table["age"])
    assert np.array_equal(np.isnan(values[:, 0]), GAPS[:, 0])


@pytest.mark.parametrize("more", [{}, {"site": np.take(["north", "south"], GROUPS % 2)}])
def test_a_saved_model_knows_its_codes_in_a_single_sample(more, tmp_path):
    coded, clean = CLINIC.mask(GAPS, 999).assign(**more), CLINIC.mask(GAPS).assign(**more)
    vk.save(vk.FusedGraph(random_state=0).fit(coded), tmp_path / "model")
    model, row = vk.load(tmp_path / "model"), [GAPS.any(axis=1).argmax()]
    assert np.array_equal(model.transform(coded.iloc[row]), model.transform(clean.iloc[row]))


@pytest.mark.parametrize("more", [{}, {"site": np.take(["north", "south"], GROUPS % 2)}])
def test_new_data_may_bring_codes_of_its_own(more):
    model = vk.FusedGraph(random_state=0).fit(CLINIC.assign(**more))
    found = (model.transform(CLINIC.mask(GAPS, code).assign(**more)) for code in (-999, np.nan))
    assert np.array_equal(*found)


def test_a_file_with_codes_gives_the_clean_file_s_clusters(tmp_path, capsys):
    for name, code in {"coded": -999, "clean": np.nan}.items():
        CLINIC.mask(GAPS, code).to_csv(tmp_path / f"{name}.csv", index=False)
        assert not main(["cluster", f"{tmp_path / name}.csv", "--out", str(tmp_path / name)])
    assert "-999 is read as a missing value" in capsys.readouterr().err
    coded, clean = (pd.read_csv(tmp_path / name / "labels.csv") for name in ("coded", "clean"))
    assert coded.equals(clean)


def filled(table, fill):
    return np.where(LACKING[:, None], fill, table)


@pytest.mark.parametrize(
    "fill", [lambda X: X.mean(axis=0), lambda X: np.median(X, axis=0), lambda X: 1, lambda X: -999]
)
def test_a_filled_in_row_is_a_missing_view(fill):
    (first, second), y = blobs()
    views = vk.Views([filled(first, fill(first)), second])
    assert np.array_equal(views.present[:, 0], ~LACKING)
    assert np.array_equal(labels(views), labels([filled(first, np.nan), second]))
    assert vk.metrics.accuracy(y, labels(views)) == 1


def test_sparse_counts_that_were_filled_in_with_their_means():
    words = RNG.poisson(0.01, (150, 2000))
    table = sp.csr_array(filled(words, words[~LACKING].mean(axis=0)))
    assert np.array_equal(vk.Views([table, CLINIC.to_numpy()]).present[:, 0], ~LACKING)


def test_a_saved_model_knows_its_filler_in_a_single_sample(tmp_path):
    (first, second), _ = blobs()
    tables, row = [filled(first, first.mean(axis=0)), second], [LACKING.argmax()]
    vk.save(vk.FusedGraph(random_state=0).fit(tables), tmp_path / "model")
    model = vk.load(tmp_path / "model")
    found = model.transform([table[row].astype(np.float32) for table in tables])
    assert np.allclose(found, model.embedding_[row], atol=1e-4)


def test_rows_that_repeat_for_good_reason_stay():
    (first, second), _ = blobs()
    copies = [filled(first, first[0]), filled(second, second[0])]
    by_donor = [first[np.where(LACKING, 0, np.arange(150) % 10)], second]
    diploid = [filled(RNG.choice([1, 2, 2, 2, 3], (150, 40)), 2), second]
    for tables in (copies, by_donor, diploid, [filled(first, 1)]):
        assert vk.Views(tables).present.all()
    assert vk.Views([filled(first, 1), second], keep_empty=True).present.all()
