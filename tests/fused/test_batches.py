"""Correcting batches: in a fit, in mosaics, and in new samples."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import viewknit as vk
from tests.samples import blobs, few_labels
from viewknit.evaluate.metrics import ari
from viewknit.solvers.batches import corrected, fit_correction

pytestmark = pytest.mark.filterwarnings("ignore:cluster")


def study(n=600, n_batches=3, shift=1.5, seed=0, n_groups=4):
    """Two views of groups 11 apart, with each batch moved by about 4 × `shift`."""
    views, y = blobs(n, (20, 14), n_groups, seed, noise=1)
    rng = np.random.default_rng(seed + 1)
    batch = rng.integers(n_batches, size=n)
    return (
        [view + shift * rng.normal(size=(n_batches, view.shape[1]))[batch] for view in views],
        y,
        batch,
    )


def clusters(views, batch, k=None, **more):
    return vk.FusedClustering(k, random_state=0, **more).fit(vk.Views(views, batch=batch))


def after(views, batch):
    present, batch = np.ones((len(batch), len(views)), bool), pd.Categorical(batch.astype(str))
    points = [(view - view.mean(axis=0)).astype("f4") for view in views]
    return points, corrected(fit_correction(points, present, batch, 0), points, present, batch)


@settings(max_examples=8)
@given(st.integers(0, 1000), st.sampled_from([1, 3, 10]), st.sampled_from([2, 5]))
def test_shifts_of_any_size_are_taken_out(seed, shift, n_batches):
    views, y, batch = study(400, n_batches, shift, seed)
    means = pd.DataFrame(after(views, batch)[1][0]).groupby([y, batch]).mean()
    assert means.groupby(level=0).std().to_numpy().mean() < 0.3


def test_batches_with_no_effect_move_next_to_nothing():
    before, later = after(*study(shift=0)[::2])
    assert np.square(later[0] - before[0]).mean() < 0.01


@pytest.mark.parametrize("size", [3, 6])
def test_batches_of_a_few_samples_are_not_pulled_onto_the_anchors(size):
    noise = list(np.random.default_rng(0).normal(size=(2, 900, 40)))
    before, later = after(noise, np.arange(900) // size)
    assert np.square(later[0] - before[0]).mean() < 0.03


@pytest.mark.parametrize("seed", range(4))
def test_many_small_sites_that_lie_far_apart_do_not_become_the_clusters(seed):
    views, y, batch = study(144, 12, shift=4, seed=seed)
    assert ari(y, clusters(views, batch, 4).labels_) > 0.95


def test_the_clusters_are_the_groups_and_the_mixing_is_shown():
    views, y, batch = study(3000)
    for n_landmarks in (500, 5000):
        model = clusters(views, batch, n_landmarks=n_landmarks)
        assert ari(y, model.labels_) > 0.99
        assert model.batch_mixing_["before"] < 0.2 < 0.85 < model.batch_mixing_["after"]
        assert np.array_equal(model.predict(vk.Views(views, batch=batch)), model.labels_)


def test_unequal_mixtures_are_not_forced_alike_and_a_type_of_one_batch_stays():
    views, y, batch = study(1500, shift=0.7, n_groups=5)
    kept = np.where(y == 4, batch == 0, (y != batch) | (np.arange(1500) % 10 == 0))
    model = clusters([view[kept] for view in views], batch[kept])
    assert ari(y[kept], model.labels_) > 0.99
    assert any("only batch '0'" in note for note in model.notes_)


def test_a_batch_of_one_type_that_no_other_has_stays_itself():
    views, y, batch = study(1000, shift=0.3, n_groups=5)
    assert ari(y, clusters(views, np.where(y == 4, 9, batch)).labels_) > 0.99


def test_hundreds_of_batches_and_one_of_three_samples():
    views, y, batch = study(6000, 200, shift=0.8)
    batch[:3] = 999
    assert ari(y, clusters(views, batch, 4, n_landmarks=1000).labels_) > 0.99


def test_a_mosaic_is_linked_through_shared_views():
    views, y, batch = study(900)
    views[0][batch == 0] = views[1][batch == 1] = np.nan
    assert ari(y, clusters(views, batch, 4).labels_) > 0.98
    views[0][batch == 2] = np.nan
    with pytest.raises(vk.InputError, match=r"batches '0', '2' share no view.* with '1'"):
        clusters(views, batch, 4)


def test_new_batches_are_fitted_against_a_model_that_does_not_move(tmp_path):
    tables, y, batch = study(1200, 4, shift=2.5)
    views, new = vk.Views(tables, batch=batch), batch == 3
    model = vk.FusedClassifier(random_state=0).fit(views[~new], few_labels(y[~new], 20))
    vk.save(model, tmp_path / "model.vk")
    model, known = vk.load(tmp_path / "model.vk"), np.flatnonzero(~new)[:1]
    before = model.transform(views[known])
    for query in (views[new], views[new].with_batch(None)):
        assert np.mean(model.predict(query) == y[new]) > 0.9
    assert np.mean(model.predict(views) == y) > 0.9
    assert model.predict_proba(views[np.flatnonzero(new)[:1]]).argmax() == y[new][0]
    np.testing.assert_allclose(model.transform(views)[known], before, atol=1e-5)


def test_batches_are_joined_by_id_and_several_columns_combine():
    table = pd.DataFrame(np.eye(4), list("abcd"))
    batch = pd.DataFrame({"site": [2.0, 1, 1, 2, 7], "kit": list("xxyyz")}, list("dcbae"))
    views = vk.Views(table, batch=batch)
    assert list(views.batch) == ["2 / y", "1 / y", "1 / x", "2 / x"]
    assert list(views[[3, 0]].batch) == ["2 / x", "2 / y"]


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (["a", None, "b"] * 20, "20 samples have no batch: rows '1', '4'"),
        (["a", " "] * 30, "30 samples have no batch"),
        (["a"] * 59, "60 samples, but batch has 59 rows"),
        (np.arange(60), "60 batches for 60 samples"),
        ("donor", "not the one value 'donor'"),
    ],
)
def test_unusable_batches_are_explained(batch, message):
    with pytest.raises(vk.InputError, match=message):
        clusters(blobs(60)[0], batch)


def test_a_model_without_batches_does_not_ignore_those_of_new_samples():
    views, _, batch = study(90)
    with pytest.raises(vk.InputError, match="fitted without"):
        clusters(views, None).predict(vk.Views(views, batch=batch))


@pytest.mark.parametrize("name", ["SpectralClustering", "SDCN"])
def test_other_methods_on_our_coordinates_are_corrected_too(name):
    if name == "SDCN":
        pytest.importorskip("torch")
    views, y, batch = study(400, shift=3)
    views = vk.Views(views, batch=batch)
    model = getattr(vk, name)(4, random_state=0).fit(views)
    assert min(ari(y, model.labels_), ari(y, model.predict(views))) > 0.95
