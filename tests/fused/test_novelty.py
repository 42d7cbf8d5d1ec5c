from pathlib import Path

import numpy as np
import pytest

import viewknit as vk
from tests.samples import blobs, few_labels
from tests.test_saved_models import NEW, samples
from viewknit.estimators.labels import rows_to_label
from viewknit.solvers.fused.unlabelled import of_unlabelled_groups

DEFAULTS = pytest.mark.parametrize("method", [vk.FusedClassifier, vk.FusedClustering])


def groups(sizes, width=60, apart=0.6, seed=0):
    """Gaussian groups about the same centres, whatever the seed."""
    y = np.repeat(np.arange(len(sizes)), sizes)
    centres = apart * np.random.default_rng(99).normal(size=(8, width))
    return centres[y] + np.random.default_rng(seed).normal(size=(len(y), width)), y


def fit(method, table, y, **settings):
    return method(random_state=0, **settings).fit(table, y)


@DEFAULTS
@pytest.mark.parametrize("width", [3, 60, 600])
def test_false_alarms_follow_their_setting(method, width):
    model = fit(method, *groups([150] * 3, width, apart=6 / width**0.5))
    new, _ = groups([500] * 3, width, apart=6 / width**0.5, seed=1)
    novelty = model.novelty(new)
    assert 0 <= novelty.min() < novelty.max() <= 1
    for rate in (0.02, 0.1, 0):
        unknown = model.set_params(false_alarm_rate=rate).predict(new) == -1
        assert np.array_equal(unknown, novelty > 1 - rate)
        assert rate / 5 <= unknown.mean() <= 2 * rate


@DEFAULTS
def test_a_new_type_gets_no_label_but_keeps_its_nearest(method):
    model, (new, y) = fit(method, *groups([200] * 3)), groups([100] * 4, seed=1)
    found = model.assess(new)
    assert found.novel[y == 3].mean() > 0.8
    assert found.novel[y < 3].mean() < 0.05
    assert np.array_equal(found.groups[1], np.where(found.novel, -1, found.suggested))
    assert found.suggested.min() == 0
    assert not found.confidence[found.novel].any()


@DEFAULTS
@pytest.mark.parametrize("width", [60, 1000])
@pytest.mark.parametrize("each", [5, 10, 20])
def test_a_small_training_set_raises_no_more_false_alarms(method, width, each):
    table, y = groups([each] * 5, width, apart=5 / width**0.5)
    new, _ = groups([200] * 5, width, apart=5 / width**0.5, seed=1)
    assert fit(method, table, y).assess(new).novel.mean() < 0.1


def test_lacking_a_view_is_no_novelty():
    (first, y), (second, _) = groups([300] * 4, 8, 1), groups([600, 600], 6, 2, seed=1)
    model = fit(vk.FusedClustering, {"first": first[::2], "second": second[::2]}, y[::2])
    for lone in ({"first": first[1::2]}, {"second": second[1::2]}):
        assert np.mean(model.predict(lone) == -1) < 0.05


def test_a_type_that_is_only_commoner_than_in_training_is_no_novelty():
    model = fit(vk.FusedClassifier, *groups([400, 400, 30]))
    for sizes in ([20, 20, 600], [0, 0, 300]):
        new, y = groups(sizes, seed=1)
        assert np.mean(model.predict(new) == y) > 0.93


@DEFAULTS
def test_noise_and_outliers_are_told_though_unit_rows_hide_them(method):
    rng = np.random.default_rng(0)
    latent, y = groups([150] * 3, 8, apart=2)
    table = latent @ rng.normal(size=(8, 200)) + rng.normal(size=(450, 200))
    model, new = fit(method, table[::2], y[::2]), table[1::2].copy()
    new[:5] = rng.permuted(new, axis=0)[:5]
    new[5] = table.mean(axis=0) + 4 * (new[5] - table.mean(axis=0))
    assert (model.predict(new)[:6] == -1).all()
    assert model.predict(new[:1]).tolist() == [-1]


@DEFAULTS
@pytest.mark.parametrize("n_landmarks", [200, 900])
def test_training_samples_are_never_novel(method, n_landmarks):
    table, y = groups([300] * 3, apart=1)
    model = fit(method, table, few_labels(y, 10), n_landmarks=n_landmarks)
    assert np.array_equal(model.predict(table), model.result().groups[1])


@pytest.mark.parametrize("n_landmarks", [400, 1000])
def test_a_group_that_no_label_belongs_to_is_flagged_in_a_fit(n_landmarks):
    table, y = groups([250] * 4, apart=0.7)
    given = np.where(y == 3, -1, few_labels(y, 30))
    with pytest.warns(UserWarning, match="unlike all labelled ones"):
        model = fit(vk.FusedClassifier, table, given, n_landmarks=n_landmarks)
    assert np.mean(model.transduction_ == np.where(y == 3, -1, y)) > 0.95
    assert np.array_equal(model.novel_, model.transduction_ == -1)
    assert model.suggested_.min() == 0
    assert np.mean(model.predict(groups([0, 0, 0, 50], apart=0.7, seed=1)[0]) == -1) > 0.9
    assert fit(vk.FusedClassifier, table, given, false_alarm_rate=0).transduction_.min() == 0


@pytest.mark.filterwarnings("ignore:.*unlike all labelled ones")
def test_a_class_that_differs_a_little_in_a_batch_without_labels_keeps_its_name():
    (old, old_y), (new, new_y) = groups([200] * 4), groups([200] * 5, seed=1)
    # Each class is shifted its own way, so that no shift of the whole batch corrects it.
    new += 0.4 * np.random.default_rng(2).normal(size=(5, 60))[new_y]
    views = vk.Views([np.r_[old, new]], batch=np.repeat(["old", "new"], [800, 1000]))
    found = fit(vk.FusedClassifier, views, np.r_[old_y, np.full(1000, -1)]).transduction_[800:]
    assert np.mean((found == new_y)[new_y < 4]) > 0.9
    assert np.mean(found[new_y == 4] == -1) > 0.8


def test_strays_of_a_thickly_labelled_class_do_not_get_their_group_flagged():
    table, y = groups([300] * 3, apart=0.7)
    graph = vk.FusedGraph(random_state=0).fit(table)
    codes = np.where((y == 0) & (np.arange(900) % 10 < 7), 0, few_labels(y, 2))
    codes[y == 2] = -1
    # The third group is taken for the second, whose two labels could well have missed it.
    pieces, guesses = np.arange(900) // 50, y.clip(max=1)
    guesses[-15:] = 0
    assert not of_unlabelled_groups(graph.graph_, graph.embedding_, pieces, codes, guesses).any()


def after_picking(views, y, rounds):
    """The share that is labelled rightly after so many rounds of labelling the least sure."""
    graph, given = vk.FusedGraph(random_state=1).fit(views), few_labels(y, 2)
    for _ in range(rounds):
        model = fit(vk.FusedClassifier, graph, given)
        rows = rows_to_label(model.result(), 2 * len(model.classes_))
        given[rows] = y[rows]
    return np.mean(model.transduction_ == y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["NGs", "ALOI"])
def test_labels_picked_at_the_boundaries_leave_no_class_flagged(data_folder, name):
    data = vk.read(data_folder / f"multiview/{name}.mat")
    order = np.random.default_rng(1).permutation(len(data.labels))
    y = np.unique(data.labels, return_inverse=True)[1][order]
    assert after_picking(data.views[order], y, 8) > 0.99


@pytest.mark.filterwarnings("error")
def test_a_part_of_a_class_that_is_too_plain_to_be_picked_is_not_flagged():
    rng, part = np.random.default_rng(0), np.arange(900) % 3
    table = rng.normal(size=(900, 20))
    table[:, 0] += np.array([0, 3, 7.5])[part]
    assert after_picking(table, part.clip(max=1), 12) > 0.9


def test_a_lone_outlier_is_flagged_in_a_fit_and_ordinary_samples_are_not():
    views, y = blobs(600)
    views[0][-1], views[1][-1] = -8 * np.eye(12)[-1], -8 * np.eye(8)[-1]
    with pytest.warns(UserWarning, match="1 samples are unlike all labelled ones.*'599'"):
        fit(vk.FusedClassifier, views, few_labels(y, 20))


@DEFAULTS
def test_a_model_of_the_first_format_says_that_it_has_no_novelty(method):
    model = vk.load(Path(__file__).parents[1] / f"models/v1/{method.__name__}.vk")
    assert model.assess(samples(NEW)).novelty is None
    with pytest.raises(vk.InputError, match="Fit it again"):
        model.novelty(samples(NEW))


def test_novelty_is_written_into_new_cells():
    anndata = pytest.importorskip("anndata")
    model, (new, y) = fit(vk.FusedClassifier, *groups([100] * 3)), groups([50] * 4, seed=1)
    cells = anndata.AnnData(new)
    vk.annotate(cells, model.assess(new))
    assert np.array_equal(cells.obs["viewknit"].isna(), cells.obs["viewknit_novelty"] > 0.98)
    assert cells.obs["viewknit"][y == 3].isna().mean() > 0.9
    assert cells.obs["viewknit_suggested"].notna().all()
    assert "estimator" not in cells.uns["viewknit"]["params"]
