import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.metrics import roc_auc_score

import viewknit as vk
from tests.samples import blobs, network
from viewknit.evaluate.metrics import accuracy


def fit(views, k=3, **settings):
    return vk.FusedClustering(k, random_state=0, **settings).fit(views)


def noise(n, d=20, seed=9):
    return np.random.default_rng(seed).normal(size=(n, d))


@pytest.mark.parametrize("n_good", [1, 2])
def test_noise_views_get_next_to_nothing(n_good):
    views, y = blobs(400, noise=2)
    model = fit([*views[:n_good], noise(400), noise(400, seed=8)])
    assert model.view_weights_[n_good:].sum() < 0.02
    assert accuracy(y, model.labels_) > 0.97


def test_a_structured_view_of_other_samples_gets_next_to_nothing():
    views, _ = blobs(400, noise=2)
    assert fit([*views, np.roll(views[0], 1, axis=0)]).view_weights_[2] < 0.02


def test_a_repeated_view_counts_once():
    views, _ = blobs(400, noise=4)
    once, thrice = fit(views), fit([*views, views[0], 3 * views[0][:, ::-1]])
    assert thrice.view_weights_[1] == pytest.approx(once.view_weights_[1], abs=0.01)
    assert accuracy(once.labels_, thrice.labels_) > 0.98


def test_a_repeat_has_no_weight_but_can_stand_in_for_its_original():
    (first, second), _ = blobs(noise=2)
    model = fit({"first": first, "second": second, "repeat": 2 * first})
    assert model.view_weights_[2] < 1e-6
    assert accuracy(model.labels_, model.predict({"repeat": 2 * first})) > 0.97


def test_a_sample_trusts_least_the_view_that_was_mixed_up():
    views, y = blobs(400, widths=(12, 8, 10), noise=1.5)
    views[2][0] = views[2][np.flatnonzero(y != y[0])[0]]
    views[1][1] = np.nan
    model = fit(views)
    assert model.sample_view_weights_[0, 2] < 0.1
    assert model.sample_view_weights_[1, 1] == 0
    np.testing.assert_allclose(model.sample_view_weights_.sum(axis=1), 1, rtol=1e-5)
    assert accuracy(y, model.labels_) > 0.99


def test_the_user_can_fix_weights_and_kinds():
    (first, _), y = blobs(200)
    (second, _), other = blobs(200, seed=1)
    views = {"first": first, "second": second}
    assert accuracy(y, fit(views, view_weights=[1, 0]).labels_) == 1
    model = fit(views, view_weights={"first": 0.02}, kinds={"second": "embedding"})
    assert accuracy(other, model.labels_) == 1
    assert model.view_weights_ == pytest.approx([0.02, 0.98])
    assert model.kinds_["second"] == "embedding"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kinds": {"third": "rna"}}, "'third', which is not in"),
        ({"kinds": "sound"}, "must be one of 'words'"),
        ({"kinds": {"view1": "rna"}}, "'view1': it cannot hold rna: it has negative values"),
        ({"view_weights": [1, -1]}, "view_weights for view 'view1'"),
        ({"view_weights": [1]}, "1 entries"),
        ({"view_weights": [0, 0]}, "all 0"),
        ({"n_neighbors": 0}, "n_neighbors must be"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(vk.InputError, match=message):
        fit(blobs(30)[0], **settings)


def test_scattered_missing_cells():
    views, y = blobs(300, widths=(12, 8, 6), noise=1)
    for seed, view in enumerate(views):
        view[np.random.default_rng(seed).random(view.shape) < 0.15] = np.nan
    assert accuracy(y, fit(views).labels_) > 0.98


def test_outliers_do_not_become_a_cluster():
    views, y = blobs(600, noise=2.5)
    for view in views:
        view[:5], view[5:10] = 200 + noise(5, view.shape[1]), 200 * noise(5, view.shape[1])
    assert accuracy(y[10:], fit(views).labels_[10:]) > 0.97


@pytest.mark.parametrize("name", ["two_moons", "three_rings"])
def test_shapes_survive(name):
    data = getattr(vk.datasets, name)(600)
    assert accuracy(data.labels, fit(data.views, len(set(data.labels))).labels_) > 0.99


def test_landmarks_keep_curved_clusters_and_one_of_half_a_percent():
    data = vk.datasets.crescents(20_000)
    model = fit(data.views, n_landmarks=6000)
    assert accuracy(data.labels, model.labels_) > 0.999
    assert model.graph_.shape == (20_000, 20_000)
    assert np.diff(model.graph_.indptr).min() > 0
    np.testing.assert_allclose(model.transform(data.views[:50]), model.embedding_[:50], atol=1e-5)


@pytest.mark.parametrize("k", [2, 5, 18])
def test_chooses_k_and_shows_the_evidence(k):
    model = fit(blobs(600, widths=(20, 24), n_groups=k, noise=1.2)[0], None)
    evidence = pd.DataFrame(model.k_evidence_)
    assert (
        model.n_clusters_
        == len(set(model.labels_))
        == evidence["k"][evidence["score"].idxmax()]
        == k
    )


def test_confidence_ranks_mistakes_low():
    views, y = blobs(600, noise=5)
    model = fit(views)
    majority = np.array([np.bincount(y[model.labels_ == c]).argmax() for c in range(3)])
    assert roc_auc_score(majority[model.labels_] == y, model.confidence_) > 0.8


def test_the_result_is_the_same_on_any_number_of_threads():
    views, _ = blobs(2500, n_groups=5, noise=5)
    one, three = fit(views, 5, n_jobs=1), fit(views, 5, n_jobs=3)
    assert np.array_equal(one.labels_, three.labels_)
    assert np.array_equal(one.confidence_, three.confidence_)


def test_networks_alone_several_and_weighted():
    y = np.arange(300) % 3
    good, random = network(y, 0.1), network(y, 0.04, 0.04, seed=1)
    assert accuracy(y, fit(vk.Views(graphs=[good])).labels_) > 0.98
    model = fit(vk.Views(graphs=[random, 1e-3 * good, network(y, 0.06, seed=2)]))
    assert accuracy(y, model.labels_) > 0.98
    assert model.view_weights_[0] < 0.02


def test_a_network_and_a_table_cover_for_each_other():
    (table, _), y = blobs(300)
    good, random = network(y, 0.1), network(y, 0.04, 0.04)
    assert accuracy(y, fit(vk.Views([table], graphs=[random])).labels_) > 0.98
    assert accuracy(y, fit(vk.Views([noise(300)], graphs=[good])).labels_) > 0.98
    linked = sp.diags_array((np.arange(300) >= 30) * 1.0)
    table[-30:] = np.nan
    assert accuracy(y, fit(vk.Views([table], graphs=[linked @ good @ linked])).labels_) > 0.98


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_landmarks", [100, 1000])
def test_new_samples_are_placed_by_their_edges_to_training_samples(n_landmarks):
    (table, _), y = blobs(300, noise=2)
    ids = np.array([f"s{i}" for i in range(300)])
    graph = vk.Network(network(y, 0.15)[:250, :250], ids[:250])
    model = fit(vk.Views([vk.Table(table[:250], ids[:250])], [graph]), n_landmarks=n_landmarks)
    new, old = network(y, 0.15)[250:, :250].nonzero()
    later = vk.Views(graphs=[pd.DataFrame({"from": ids[250 + new], "to": ids[old]})])
    found = pd.Series(model.predict(later), later.ids)[ids[250:]]
    assert accuracy(y, np.r_[model.labels_, found]) > 0.98


def test_a_memory_mapped_table_gives_the_same_result(tmp_path):
    (table, other), _ = blobs(900, noise=3)
    np.save(tmp_path / "table.npy", table)
    mapped = np.load(tmp_path / "table.npy", mmap_mode="r")
    assert isinstance(vk.Views([mapped]).features[0], np.memmap)
    results = [fit([first, other], n_landmarks=300).labels_ for first in (table, mapped)]
    assert np.array_equal(*results)


def test_a_fit_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr("viewknit.runtime.memory.available_memory", lambda: 1000)
    with pytest.raises(vk.InputError, match=r"150 samples needs about .* GB"):
        fit(blobs()[0])


def test_samples_beyond_the_landmarks_lose_little_to_noise():
    views, y = blobs(4000, widths=(40, 40), noise=3.5)
    whole, model = fit(views), fit(views, n_landmarks=600)
    assert accuracy(y, model.labels_) > accuracy(y, whole.labels_) - 0.02
    assert np.array_equal(model.predict(views), model.labels_)


def test_a_network_counts_in_full_beyond_the_landmarks():
    data = vk.datasets.citations(5000)
    model = fit(data.views, 6, n_landmarks=1000)
    whole = fit(data.views, 6)
    y = data.labels
    assert accuracy(y, model.labels_) > accuracy(y, whole.labels_) - 0.02
    assert accuracy(y, model.predict(data.views)) > accuracy(y, whole.labels_) - 0.02


def test_the_training_network_is_known_again_despite_a_lone_node():
    y = blobs(150)[1]
    views = vk.Views(graphs=[sp.block_diag([sp.csr_array((1, 1)), network(y)])])
    with pytest.warns(UserWarning, match="1 of 151"):
        model = fit(views)
        assert np.array_equal(model.predict(views), model.labels_)


def test_redrawing_borders_mends_labels_among_overlapping_groups(monkeypatch):
    data, rng = vk.datasets.large(2000, seed=3), np.random.default_rng(3)
    tables = [table + 1.5 * rng.standard_normal(table.shape) for table in data.views.features]
    fusion = vk.FusedGraph(random_state=0).fit(tables)
    redrawn = accuracy(data.labels, fit(fusion, 10).labels_)
    monkeypatch.setattr("viewknit.solvers.fused.partition.BORDER_ROUNDS", 0)
    assert redrawn > accuracy(data.labels, fit(fusion, 10).labels_) + 0.005


def test_overlapping_groups_are_not_merged_to_spare_a_cluster_for_stragglers():
    data, rng = vk.datasets.large(20_000, seed=11), np.random.default_rng(11)
    for table in data.views.features:
        table += 1.5 * rng.standard_normal(table.shape, np.float32)
    labels = vk.FusedClustering(10, random_state=0).fit(data.views).labels_
    assert np.bincount(labels).min() > 1500
    assert vk.metrics.accuracy(data.labels, labels) > 0.94
