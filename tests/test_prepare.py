import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import viewknit as vk
from viewknit.views.kinds import KINDS, detect_kind
from viewknit.views.matrices import as_sparse, dense
from viewknit.views.prepare import fit_preparation
from viewknit.views.principal import principal_axes
from viewknit.views.scaling.spreads import quantiles


def tables(n=200):
    rng = np.random.default_rng(0)
    rna, protein = vk.datasets.cells(n, n_genes=2000).views.features
    return {
        "words": rng.poisson(0.03, (n, 900)),
        "rna": rna,
        "protein": protein,
        "peaks": sp.csr_array(rng.poisson(0.06, (n, 12_000))),
        "intensities": rng.dirichlet(np.ones(30), n),
        "continuous": rng.normal([40, 1.7, 5e4], [12, 0.1, 9e3], (n, 3)),
        "embedding": rng.normal(size=(n, 50)) * np.linspace(3, 1, 50),
        "categories": np.eye(5)[rng.integers(5, size=n)],
    }


TABLES = tables()


@given(st.integers(1, 30), st.integers(1, 30), st.sampled_from("CF"))
def test_a_dense_table_becomes_the_sparse_one_that_scipy_makes(n, d, order):
    table = np.random.default_rng(n).choice([0, 0, -2, 1.5, np.nan], (n, d)).copy(order)
    ours, theirs = as_sparse(table), sp.csr_array(table)
    for part in ("data", "indices", "indptr"):
        np.testing.assert_array_equal(getattr(ours, part), getattr(theirs, part), strict=True)


@given(st.integers(1, 200))
def test_quantiles_are_numpys(n):
    values, shares = np.random.default_rng(n).normal(size=n), [0, 0.02, 0.5, 0.99, 1]
    np.testing.assert_allclose(quantiles(values, shares), np.quantile(values, shares))


@pytest.mark.parametrize("kind", TABLES)
def test_each_kind_is_recognised_and_reduced(kind):
    table, present = TABLES[kind], np.arange(200) >= 10
    assert detect_kind(table) == kind
    points = fit_preparation(table, present).transform(table, present)
    assert not points[~present].any()
    np.testing.assert_allclose(points[present].mean(axis=0), 0, atol=1e-4)
    assert np.square(points[present]).sum(axis=1).mean() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("kind", ["words", "intensities", "continuous", "embedding"])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_unit_does_not_matter(kind, unit):
    present = np.ones(200, bool)
    plain, other = (
        fit_preparation(table, present, kind).transform(table, present)
        for table in (TABLES[kind], TABLES[kind] * unit)
    )
    np.testing.assert_allclose(other @ other.T, plain @ plain.T, atol=5e-3)


def test_one_typing_error_does_not_silence_a_column():
    table = TABLES["continuous"].copy()
    table[0, 0] = 4e7
    scaled = fit_preparation(table, np.ones(200, bool)).weigh(table)
    assert scaled[1:, 0].std() > 0.5 * scaled[1:, 1].std()


def test_codes_declared_as_categories_are_all_equally_far_apart():
    codes = np.array([[1.0], [2], [9]] * 5)
    first, second, third = fit_preparation(codes, np.ones(15, bool), "categories").weigh(codes[:3])
    assert np.linalg.norm(first - second) == pytest.approx(np.linalg.norm(first - third))


def test_sparse_axes_are_those_of_the_centred_table():
    rng = np.random.default_rng(0)
    table = rng.poisson(np.kron(np.eye(4), np.ones((40, 100))) * np.linspace(1, 3, 400))
    expected = np.linalg.svd(table - table.mean(axis=0), compute_uv=False)[:3] ** 2 / 160
    np.testing.assert_allclose(
        principal_axes(sp.csr_array(table, dtype="f4"), 3)[2], expected, 1e-3
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_sparse_table_stays_sparse_as_any_kind(kind):
    table = sp.csr_array(np.random.default_rng(0).poisson(0.05, (100, 400)))
    assert sp.issparse(fit_preparation(table, np.ones(100, bool), kind).weigh(table))


@pytest.mark.parametrize("kind", ["rna", "embedding"])
def test_the_residual_is_what_the_axes_leave(kind):
    table, present = TABLES[kind], np.arange(200) >= 10
    how = fit_preparation(table, present, dims=5)
    centred = (dense(how.weigh(table)) - how.centre) * np.linalg.norm(how.axes[:, 0])
    left = np.square(centred).sum(axis=1) - np.square(how.transform(table, present)).sum(axis=1)
    np.testing.assert_allclose(how.unclipped(table, present)[1], left * present, rtol=1e-3)


def test_the_residual_sees_an_outlier_that_the_coordinates_hold_in():
    table, present = TABLES["embedding"], np.ones(2, bool)
    how, odd = fit_preparation(table, np.ones(200, bool), dims=5), table[[0, 0]]
    odd[:, -1] = 1e3, 1e4
    np.testing.assert_allclose(*how.transform(odd, present), atol=1e-5)
    assert np.divide(*how.unclipped(odd, present)[1]) == pytest.approx(0.01, rel=0.05)


def test_short_documents_are_less_reliable_and_empty_ones_not_at_all():
    how = fit_preparation(TABLES["words"], np.ones(200, bool))
    documents = (np.arange(900) < np.array([[0], [10], [90], [90]])).astype(int)
    found = how.reliability(documents, np.array([True, True, True, False]))
    assert how.sparse_counts and found.tolist() == pytest.approx([0, 0.5, 0.9, 0])


def test_a_row_of_zeros_is_a_sample_only_where_zeros_are_common():
    rng, everyone = np.random.default_rng(0), np.ones(200, bool)
    purchases, measures = rng.poisson(0.7, (200, 6)), rng.normal(50, 5, (200, 6))
    for table, expected in ((purchases, 1), (measures, 0)):
        table[:20] = 0
        assert fit_preparation(table, everyone).reliability(table, everyone)[0] == expected
