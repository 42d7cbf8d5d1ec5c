import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import NearestNeighbors

import viewknit as vk
from tests.samples import blobs, few_labels
from viewknit.report import contrast, layout
from viewknit.report.groups import Groups


def test_features_match_their_definition(study):
    model, views, truth = study
    found = vk.tables.features(model, views, top=3)
    assert len(found) == 2 * 3 * 3
    for row in found.itertuples():
        v = views.names.index(row.view)
        values = pd.Series(views.features[v][:, views.columns[v].index(row.feature)])
        inside, outside = values[model.labels_ == row.cluster], values[model.labels_ != row.cluster]
        gap = inside.mean() - outside.mean()
        spread = (inside.var(ddof=0) + outside.var(ddof=0)) / 2 + gap**2 / 100
        assert (row.inside, row.outside) == pytest.approx((inside.mean(), outside.mean()))
        assert row.effect == pytest.approx(gap / spread**0.5)
    best = found[found["view"] == "rna"].groupby("cluster")["feature"].first()
    marks = {"B": "gene0", "T": "gene1", "NK": "gene2"}
    assert best[model.labels_].tolist() == truth.map(marks).tolist()


def test_features_ignore_noise_offsets_and_blocks(monkeypatch):
    (signal, _), _ = blobs(150)
    noise = np.random.default_rng(1).normal(size=(150, 30))
    views = {"signal": signal, "noise": noise, "shifted": signal + 1e9}
    model = vk.SKMeans(3, random_state=0).fit(views)
    found = vk.tables.features(model, views)
    effects = found.groupby("view")["effect"].apply(list)
    assert "noise" not in effects
    assert effects["shifted"] == pytest.approx(effects["signal"])
    monkeypatch.setattr(contrast, "BLOCK_VALUES", 300)
    pd.testing.assert_frame_equal(vk.tables.features(model, views), found)


def test_depth_does_not_drown_a_marker_gene():
    (guide, _), y = blobs(200, n_groups=2)
    rates = np.tile(np.random.default_rng(0).lognormal(size=500), (200, 1))
    rates[y == 0, 7] *= 10
    counts = sp.csr_array(np.random.default_rng(0).poisson(rates * np.where(y, 1, 4)[:, None]))
    views = {"guide": guide, "rna": counts}
    model = vk.FusedClustering(2, kinds={"rna": "rna"}, random_state=0).fit(views)
    found = vk.tables.features(model, views).query("view == 'rna'")
    strong = found[(found["cluster"] == model.labels_[y == 0][0]) & (found["effect"] > 1)]
    assert strong["feature"].tolist() == ["column 7"]


def test_truth_is_joined_by_id_and_unknowns_are_left_out(study):
    model, _, truth = study
    partial = truth[::-1][:100]
    assert vk.tables.scores(model, partial).loc[0, ["samples", "acc"]].tolist() == [100, 1]
    confusion = vk.tables.confusion(model, partial)
    assert np.trace(confusion) == 100
    assert confusion.sum(axis=1).to_dict() == partial.value_counts().to_dict()


def test_a_classifier_is_scored_without_its_given_labels_or_any_matching():
    views, y = blobs(90)
    model = vk.FusedClassifier(random_state=0).fit(views, few_labels(y))
    for truth in (y, y.astype(float), y.astype(str)):
        assert vk.tables.scores(model, truth).loc[0, ["samples", "acc"]].tolist() == [75, 1]
    assert vk.tables.scores(model, (y + 1) % 3).loc[0, "acc"] == 0
    assert np.trace(vk.tables.confusion(model, (y + 1) % 3)) == 0


def test_tables_restate_the_model(study):
    model, views, _ = study
    assert vk.tables.labels(model)["cluster"].tolist() == model.labels_.tolist()
    assert vk.tables.sizes(model)["samples"].tolist() == [50, 50, 50]
    assert vk.tables.k_evidence(model)["score"].idxmax() == 3
    assert vk.tables.preparation(model, views)["samples"].tolist() == [150, 130]
    expected = pd.DataFrame(model.sample_view_weights_).groupby(model.labels_).mean()
    np.testing.assert_allclose(vk.tables.contributions(model), expected, rtol=1e-4)
    doubtful = vk.tables.uncertain(model, 5)
    assert doubtful["confidence"].tolist() == np.sort(model.confidence_)[:5].tolist()
    assert (doubtful["second_choice"] != doubtful["cluster"]).all()


def test_what_is_lacking_or_foreign_is_refused(study):
    model, views, _ = study
    with pytest.raises(vk.InputError, match="no loss or convergence"):
        vk.tables.curves(model)
    with pytest.raises(vk.InputError, match="fitted on 150 samples"):
        vk.tables.features(model, views[:100])
    with pytest.raises(vk.InputError, match="another order"):
        vk.tables.features(model, views[::-1])
    with pytest.raises(NotFittedError):
        vk.tables.sizes(vk.GMC())


@pytest.mark.parametrize("max_points", [2000, 600, 150])
def test_the_map_keeps_groups_together_whole_or_sampled(max_points):
    data = vk.datasets.large(1500, n_classes=5, width=16)
    places = vk.tables.layout(vk.GMC(5, n_neighbors=8).fit(data.views), max_points)
    assert len(places) == min(1500, max_points)
    nearest = NearestNeighbors(n_neighbors=5).fit(places[["x", "y"]]).kneighbors()[1]
    clusters = places["cluster"].to_numpy()
    assert np.mean(clusters[nearest] == clusters[:, None]) > 0.95


def test_the_map_crosses_hubs_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(layout, "MOST_PATHS", 20_000)
    data = vk.datasets.large(30_000, n_classes=5, width=16)
    model = vk.GMC(5, n_landmarks=3000, random_state=0).fit(data.views)
    reach = model.graph_[:300]
    assert (reach @ model.graph_).nnz > 200_000
    assert layout._onward(reach, model.graph_).nnz < 21_000 + reach.nnz
    places = vk.tables.layout(model, 150)
    nearest = NearestNeighbors(n_neighbors=5).fit(places[["x", "y"]]).kneighbors()[1]
    clusters = places["cluster"].to_numpy()
    assert np.mean(clusters[nearest] == clusters[:, None]) > 0.95


@given(st.lists(st.integers(1, 3000), min_size=1, max_size=6), st.integers(300, 1000))
def test_a_sample_shows_every_group_and_no_unlabelled_row(sizes, count):
    codes = np.repeat(np.arange(-1, len(sizes)), [40, *sizes])
    groups = Groups("cluster", np.arange(len(sizes)), codes, np.array(sizes), np.arange(len(codes)))
    rows = groups.sample(count)
    assert len(set(rows)) == min(count, sum(sizes))
    assert set(codes[rows]) == set(range(len(sizes)))
