import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import viewknit as vk
from tests.samples import blobs, few_labels, network
from viewknit.estimators.labels import rows_to_label
from viewknit.solvers.fused.pooling import SUSPECT


def fit(views, y, **settings):
    return vk.FusedClassifier(random_state=0, **settings).fit(views, y)


def test_one_label_per_class_is_enough():
    views, y = blobs(300, noise=2)
    assert np.mean(fit(views, few_labels(y, 1)).transduction_ == y) > 0.98


def test_one_label_per_class_follows_a_curved_shape():
    data = vk.datasets.three_rings(600)
    assert np.mean(fit(data.views, few_labels(data.labels, 1)).transduction_ == data.labels) > 0.98


def test_a_rare_class_is_neither_lost_nor_inflated():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 1000, p=[0.9, 0.08, 0.02])
    views = [4 * np.eye(3, 8)[y] + rng.normal(size=(1000, 8)) for _ in range(2)]
    given = np.where(np.arange(1000) < 60, y, few_labels(y, 1))
    for labels in (given, few_labels(y, 2)):
        found = fit(views, labels).transduction_
        assert min(np.mean(found[y == c] == c) for c in range(3)) > 0.9


def test_probabilities_are_calibrated():
    views, y = blobs(1500, noise=6)
    model = fit(views, few_labels(y, 50))
    right, sure = (model.transduction_ == y)[~model.given_], model.confidence_[~model.given_]
    assert 0.7 < right.mean() < 0.95
    halves = [sure < np.median(sure), sure >= np.median(sure)]
    assert np.mean([abs(sure[half].mean() - right[half].mean()) for half in halves]) < 0.07


def test_samples_that_no_label_reaches_are_flagged():
    views, y = blobs()
    names = np.array(["b", "a", None], object)[few_labels(y)]
    with pytest.warns(UserWarning, match="no known label reaches 50 samples"):
        model = fit(views, names)
    assert np.array_equal(model.unreached_, y == 2)
    assert np.array_equal(model.novelty_ == 1, y == 2)
    new, new_y = blobs(seed=1)
    assert model.novelty(new)[new_y == 2] == pytest.approx(1)
    expected = np.array(["b", "a", None], object)[y].tolist()
    assert model.transduction_.tolist() == model.predict(views).tolist() == expected


def test_an_island_of_a_network_is_not_reached():
    y = np.arange(120) % 2
    graph = sp.block_diag([network(y, 0.3), 1 - np.eye(3)], format="csr")
    with pytest.warns(UserWarning, match="no known label reaches 3 samples"):
        model = fit(vk.Views(graphs=[graph]), np.r_[few_labels(y), -1, -1, -1])
    assert model.transduction_.tolist() == [*y, -1, -1, -1]


def test_labels_with_ids_are_joined_by_id():
    (table, _), y = blobs()
    ids = np.array([f"s{i}" for i in range(150)])
    known = pd.Series(y, ids)[few_labels(y) >= 0].iloc[::-1]
    for labels in (known, known.to_dict()):
        assert np.array_equal(fit(pd.DataFrame(table, index=ids), labels).transduction_, y)


def test_known_labels_always_join_the_landmarks():
    views, y = blobs(3000, noise=2)
    assert np.mean(fit(views, few_labels(y, 1), n_landmarks=300).transduction_ == y) > 0.98


def test_minus_one_can_be_a_class():
    views, y = blobs(n_groups=2)
    signs = np.where(few_labels(y) < 0, np.nan, 2 * y - 1)
    with pytest.raises(vk.InputError, match="-1 marks an unknown label"):
        fit(views, signs)
    assert np.array_equal(fit(views, signs, unlabeled=None).transduction_, 2 * y - 1)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([-1] * 12, "no class has a known label"),
        ([0] * 12, "only one class"),
        ([0, 1], "12 samples but 2 labels"),
        ([0.5, 1.5] * 6, "continuous"),
        (pd.Series(["a", "b"] * 6, dtype=pd.CategoricalDtype(list("abc"))), "labelled 'c'"),
    ],
)
def test_bad_labels_are_explained(labels, message):
    with pytest.raises(vk.InputError, match=message):
        fit(blobs(12)[0], labels)


def test_a_network_counts_in_full_beyond_the_landmarks_and_stays_calibrated():
    data = vk.datasets.citations(5000)
    y, few = data.labels, few_labels(data.labels, 40)
    whole = vk.FusedClassifier(random_state=0).fit(data.views, few)
    model = vk.FusedClassifier(n_landmarks=1000, random_state=0).fit(data.views, few)
    right = np.mean(model.transduction_ == y)
    assert right > np.mean(whole.transduction_ == y) - 0.02
    assert abs(model.confidence_.mean() - right) < 0.04
    assert np.mean(model.predict(data.views) == y) > right - 0.02


def test_score_joins_by_id_and_skips_unknown_labels():
    (table, _), y = blobs()
    table = pd.DataFrame(table, index=[f"s{i}" for i in range(150)])
    model, truth = fit(table, few_labels(y)), pd.Series(y, table.index)
    assert model.score(table, truth[::-1]) == model.score(table, few_labels(y)) == 1
    assert model.score(table, {"s0": 0, "s1": 0}) == 0.5
    with pytest.raises(vk.InputError, match="nothing to score"):
        model.score(table, np.full(150, -1))


def test_wrong_labels_are_doubted_kept_and_do_little_harm():
    views, y = blobs(900, noise=3)
    rng = np.random.default_rng(0)
    known, wrong = rng.random(900) < 0.3, rng.random(900) < 0.1
    given = np.where(known, (y + wrong) % 3, -1)
    clean, model = fit(views, np.where(known, y, -1)), fit(views, given)
    assert np.mean((model.doubt_ > SUSPECT)[known] == wrong[known]) > 0.98
    assert np.mean(model.suggested_[known] == y[known]) > 0.97
    assert not model.doubt_[~known].any()
    assert np.mean(clean.doubt_[known] > SUSPECT) < 0.01
    assert np.array_equal(model.transduction_[known], given[known])
    assert np.array_equal(model.predict(views), model.transduction_)
    assert np.mean((model.transduction_ == clean.transduction_)[~known]) > 0.99


def placed_as_new_and_beyond_the_landmarks(table, y, known):
    """The accuracy on unlabelled landmarks, on other rows, and on new samples."""
    half, given = len(y) // 2, np.where(known, y, -1)
    first = fit(table[:half], given[:half], false_alarm_rate=0)
    second = fit(table, given, n_landmarks=half)
    found = first.transduction_, second.transduction_
    within = [np.mean((f == y[: len(f)])[~known[: len(f)]]) for f in found]
    return *within, np.mean(first.predict(table[half:]) == y[half:])


def test_labels_find_a_few_columns_of_a_wide_table():
    rng = np.random.default_rng(0)
    y = np.arange(800) % 2
    table = rng.normal(size=(800, 50)) @ rng.normal(size=(50, 1500)) / 7
    table += rng.normal(size=table.shape)
    table[:, :4] += 2.5 * y[:, None]
    assert min(placed_as_new_and_beyond_the_landmarks(table, y, rng.random(800) < 0.5)) > 0.9


def test_many_labels_draw_a_boundary_that_the_graph_does_not_show():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(3000, 12))
    y = (table[:, 0] * table[:, 1] > 0).astype(int)
    assert min(placed_as_new_and_beyond_the_landmarks(table, y, rng.random(3000) < 0.7)) > 0.77


def test_neighbours_that_are_reliably_unlike_tell_the_class():
    rng = np.random.default_rng(0)
    y, ends = np.arange(600) % 4, rng.integers(600, size=(2, 8000))
    ends = ends[:, y[ends[0]] ^ 1 == y[ends[1]]]
    graph = sp.csr_array((np.ones(ends.shape[1]), tuple(ends)), shape=(600, 600))
    views = vk.Views([rng.normal(size=(600, 8)) + np.eye(4, 8)[y]], graphs=[graph + graph.T])
    model = fit(views, np.where(np.arange(600) < 300, y, -1))
    assert np.mean(model.transduction_[300:] == y[300:]) > 0.93
    assert np.array_equal(model.predict(views), model.transduction_)


def test_a_view_of_weight_zero_is_not_read_by_the_labels_either():
    rng = np.random.default_rng(0)
    y = np.arange(300) % 2
    views = [rng.normal(size=(300, 8)), rng.normal(size=(300, 60)) + y[:, None]]
    model = fit(views, few_labels(y, 50), view_weights=[1, 0])
    assert np.mean(model.transduction_[100:] == y[100:]) < 0.65


@pytest.mark.parametrize("n_landmarks", [200, 600])
def test_a_fitted_graph_serves_without_its_tables(n_landmarks):
    views, y = blobs(800, noise=5)
    old, given = vk.Views(views)[:600], few_labels(y[:600], 60)
    graph = vk.FusedGraph(n_landmarks=n_landmarks, random_state=0).fit(old)
    scores = [
        fit(source, given, n_landmarks=n_landmarks).score(vk.Views(views)[600:], y[600:])
        for source in (graph, old)
    ]
    assert scores[0] > scores[1] - 0.05 > 0.7


def test_the_rows_to_label_are_unsure_different_and_unlabelled():
    views, y = blobs(600, noise=4, n_groups=4)
    result = fit(views, few_labels(y, 5)).result()
    rows = rows_to_label(result, 12)
    assert len(set(rows)) == 12
    assert not result.given[rows].any()
    assert result.confidence[rows].max() < np.median(result.confidence)
    assert len(set(y[rows])) == 4
    assert sorted(rows_to_label(result, 1000)) == list(np.flatnonzero(~result.given))
    with pytest.raises(vk.InputError, match="whole number"):
        rows_to_label(result, 0)
    with pytest.raises(vk.InputError, match="only a fitted classifier"):
        rows_to_label(vk.FusedClustering(4).fit(views).result(), 5)
