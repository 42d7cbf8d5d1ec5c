"""The stages up to the graph: completing views, fusing, placing, and finding rare groups."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

import viewknit as vk
from tests.samples import blobs, few_labels, network
from viewknit.evaluate.metrics import accuracy
from viewknit.neighbors import nearest_neighbors
from viewknit.runtime.devices import through_torch
from viewknit.solvers.fused.completion import RIDGE, completed, covariance_of
from viewknit.solvers.fused.rare import rare_rows
from viewknit.solvers.fused.tables import Coordinates


def fused(views, **settings):
    return vk.FusedGraph(random_state=0, **settings).fit(views)


@given(st.integers(0, 10**6), st.integers(2, 8))
def test_absent_views_are_the_ridge_regression_on_the_present_ones(seed, n_views):
    rng = np.random.default_rng(seed)
    latent, present = rng.normal(size=(200, 3)), rng.random((200, n_views)) < 0.7
    tables = (latent @ rng.normal(size=(3, 4)) + rng.normal(size=(200, 4)) for _ in range(n_views))
    views = [
        Coordinates((table * has[:, None]).astype("f4"), has.astype("f4"))
        for table, has in zip(tables, present.T, strict=True)
    ]
    covariance, expected = covariance_of(views), np.hstack([view.points for view in views])
    ridged = covariance + RIDGE * covariance.diagonal().max() * np.eye(len(covariance))
    for row, has in zip(expected, present.repeat(4, axis=1), strict=True):
        row[~has] = ridged[np.ix_(~has, has)] @ np.linalg.solve(ridged[np.ix_(has, has)], row[has])
    assert np.linalg.norm(completed(views, covariance) - expected) < 0.01 * np.linalg.norm(expected)


def test_the_graph_is_the_same_for_every_task_and_number_of_clusters():
    views, y = blobs(300, noise=3)
    graph = fused(views).graph_
    models = [vk.FusedClustering(k, random_state=0).fit(views) for k in (2, 40, None)]
    models.append(vk.FusedClassifier(random_state=0).fit(views, few_labels(y)))
    assert all((model.graph_ != graph).nnz == 0 for model in models)


@pytest.mark.parametrize("n_landmarks", [200, 5000])
def test_the_graph_links_every_sample_to_its_nearest_and_has_the_networks_edges(n_landmarks):
    views, y = blobs(1000, noise=3)
    views[0][7] = views[1][7] = np.nan
    links = network(y, 0.02, 0.001) * (np.arange(1000) != 7) * (np.arange(1000) != 7)[:, None]
    with pytest.warns(UserWarning, match="1 of 1000"):
        model = fused(vk.Views(views, [links]), n_landmarks=n_landmarks)
    assert (model.result().graph is None) == (n_landmarks == 200)
    graph, rows = model.result(full_graph=True).graph, np.delete(np.arange(1000), 7)
    nearest = rows[nearest_neighbors(model.embedding_[rows], 10).indices]
    assert (graph[rows.repeat(10), nearest.ravel()] > 0).all()
    assert (graph[links.nonzero()] > 0).all()
    assert abs(graph - graph.T).max() < 1e-6
    assert graph[[7]].nnz == 0


@pytest.mark.parametrize("n_landmarks", [200, 5000])
def test_the_defaults_take_a_fitted_graph_even_from_a_file(n_landmarks, tmp_path):
    views, y = blobs(600, noise=2.5)
    vk.save(fused(views, n_landmarks=n_landmarks), tmp_path / "graph.vk")
    fusion = vk.load(tmp_path / "graph.vk")
    direct = vk.FusedClustering(3, n_landmarks=n_landmarks, random_state=0).fit(views)
    later = vk.FusedClustering(3, random_state=0).fit(fusion)
    assert np.array_equal(later.leaves_, direct.leaves_)
    assert np.array_equal(later.predict(views), direct.labels_)
    np.testing.assert_allclose(fusion.transform(views), fusion.embedding_, atol=1e-5)
    typed = vk.FusedClassifier(random_state=0).fit(fusion, few_labels(y, 1))
    assert np.mean(typed.transduction_ == y) > 0.95


def test_a_fitted_graph_is_not_silently_given_other_settings():
    with pytest.raises(vk.InputError, match="give n_neighbors to it"):
        vk.FusedClustering(n_neighbors=5).fit(fused(blobs()[0]))
    with pytest.raises(NotFittedError):
        vk.FusedClustering().fit(vk.FusedGraph())


@pytest.mark.filterwarnings("ignore")
def test_the_graph_follows_scikit_learn():
    check_estimator(vk.FusedGraph(random_state=0))


def test_weights_in_a_series_go_by_name():
    (first, second), _ = blobs()
    weights = pd.Series({"second": 0.9, "first": 0.1})
    model = fused({"first": first, "second": second}, view_weights=weights)
    assert model.view_weights_ == pytest.approx([0.1, 0.9])


def test_a_view_that_few_rows_have_keeps_its_weight_for_them():
    views, y = blobs(12_000, widths=(12, 10, 8), noise=2)
    whole = fused(views, n_landmarks=2000).sample_view_weights_[:60, 2].mean()
    views[2][60:] = np.nan
    model = vk.FusedClustering(3, n_landmarks=2000, random_state=0).fit(views)
    assert model.sample_view_weights_[:60, 2].mean() > 0.7 * whole
    assert not model.sample_view_weights_[60:, 2].any()
    assert accuracy(y, model.labels_) > 0.99


def with_a_rare_group(n, size):
    views, y = blobs(n, widths=(20, 16), n_groups=4, noise=1)
    kept = np.delete(np.arange(n), np.flatnonzero(y == 3)[size:])
    return vk.Views(views)[kept], y[kept]


def test_a_group_that_the_landmarks_miss_is_found():
    views, y = with_a_rare_group(40_000, 30)
    for k in (4, None):
        labels = vk.FusedClustering(k, n_landmarks=1500, random_state=0).fit_predict(views)
        assert np.array_equal(labels == 3, y == 3)


def test_the_tails_of_common_groups_are_not_promoted():
    for views in (vk.datasets.crescents(30_000).views, blobs(30_000, noise=2)[0]):
        fusion = fused(views, n_landmarks=6000).to_record().predictor.rule
        assert len(fusion.landmarks.rows) == 6000
        assert not len(rare_rows(fusion.placement, fusion.landmarks.rows))


def test_a_row_of_zeros_is_unplaced_in_fit_as_in_predict():
    views, y = blobs()
    views[0][0] = views[1][0] = 0
    with pytest.warns(UserWarning, match="1 of 150 samples"):
        clusters = vk.FusedClustering(3, random_state=0).fit(views)
        classes = vk.FusedClassifier(random_state=0).fit(views, np.r_[-1, few_labels(y[1:])])
        assert clusters.predict(views)[0] == classes.predict(views)[0] == -1
    assert clusters.labels_[0] == clusters.cut(9)[0] == classes.transduction_[0] == -1
    assert clusters.unplaced_.tolist() == classes.unplaced_.tolist() == [True] + [False] * 149
    assert clusters.confidence_[0] == clusters.graph_[[0]].nnz == 0


def test_landmarks_and_other_rows_are_equally_confident():
    model = vk.FusedClustering(3, n_landmarks=1500, random_state=0).fit(blobs(4500, noise=5)[0])
    is_landmark = np.isin(np.arange(4500), model.to_record().predictor.landmarks.rows)
    means = pd.Series(model.confidence_).groupby(is_landmark).mean()
    assert means.max() < 0.95
    assert abs(means[True] - means[False]) < 0.025


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("name", ["FusedClustering", "GMC"])
def test_a_whole_fit_through_pytorch_finds_the_same_clusters(name, device):
    if not pytest.importorskip("torch").cuda.is_available() and device == "cuda":
        pytest.skip("no GPU")
    views, _ = blobs(900)
    model = getattr(vk, name)(3, n_landmarks=400, random_state=0)
    expected = model.fit_predict(views)
    with through_torch(device):
        assert np.array_equal(model.fit_predict(views), expected)
        assert np.array_equal(model.predict(views), expected)
