import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import viewknit as vk
from tests.samples import planted
from viewknit.evaluate.metrics import accuracy
from viewknit.solvers.fused.networks import two_steps
from viewknit.solvers.fused.view_weights import scrambled


def score(views, y, **settings):
    return accuracy(
        y, vk.FusedClustering(y.max() + 1, random_state=0, **settings).fit_predict(views)
    )


def test_two_steps_match_the_dense_sum_over_walks_that_do_not_return():
    table, graph, _ = planted(40, 2, 3, 0.5)
    graph, rows = vk.Views(graphs=[graph]).graphs[0], np.arange(5, 35)
    weights = graph.toarray()
    others = weights.sum(axis=1) - weights
    walks = np.divide(weights, others, where=others > 0, out=np.zeros((40, 40))) @ weights
    np.fill_diagonal(walks, 0)
    expected = walks @ table / walks.sum(axis=1, keepdims=True).clip(1e-9)
    np.testing.assert_allclose(two_steps(graph, rows, table), expected[rows], atol=1e-5)


@pytest.mark.parametrize("signal", [None, 0.0])
def test_more_communities_than_dimensions_are_found_with_no_table_or_with_noise(signal):
    table, graph, y = planted(2400, 80, 12, 0.7)
    assert score(vk.Views(None if signal is None else table, [graph]), y) > 0.95


@pytest.mark.parametrize("n_landmarks", [500, 20_000])
@pytest.mark.parametrize("shift", [0, 1], ids=["like", "unlike"])
def test_a_network_helps_whether_neighbours_are_like_or_unlike(shift, n_landmarks):
    table, graph, y = planted(1600, 4, 10, 0.8, shift, signal=2.4)
    alone = score(table, y, n_landmarks=n_landmarks)
    assert score(vk.Views(table, [graph]), y, n_landmarks=n_landmarks) > alone + 0.07


@pytest.mark.parametrize("seed", range(3))
def test_a_table_with_only_a_trace_of_the_communities_does_not_hide_them(seed):
    _, graph, y = planted(2400, 30, 12, 0.45)
    rng = np.random.default_rng(seed)
    views = vk.Views(0.2 * rng.normal(size=(30, 50))[y] + rng.normal(size=(2400, 50)), [graph])
    model = vk.FusedClustering(random_state=0).fit(views)
    assert model.view_weights_[0] < 0.1
    assert accuracy(y, model.labels_) > score(vk.Views(graphs=[graph]), y) - 0.02


def test_a_random_network_changes_next_to_nothing():
    table, graph, y = planted(900, 3, 8, 0, signal=2.5)
    assert abs(score(vk.Views(table, [graph]), y) - score(table, y)) < 0.02


@pytest.mark.parametrize("shift", [0, 1], ids=["like", "unlike"])
def test_new_nodes_are_told_by_their_edges_after_saving(shift, tmp_path):
    table, graph, y = planted(1600, 4, 12, 0.8, shift, signal=2.4)
    ids = np.char.add("node", np.arange(1600).astype(str))
    views = vk.Views(pd.DataFrame(table, ids), [vk.Network(graph, ids)])
    vk.save(vk.FusedClustering(4, random_state=0).fit(views[:1200]), tmp_path / "model.vk")
    model = vk.load(tmp_path / "model.vk")
    found, blind = model.predict(views), model.predict(pd.DataFrame(table, ids)[1200:])
    assert np.mean(found[:1200] == model.labels_) > 0.97
    assert accuracy(y[1200:], found[1200:]) > accuracy(y[1200:], blind) + 0.07


def test_a_network_of_weight_zero_is_not_heard():
    table, graph, y = planted(900, 3, 10, 0.8, 1, signal=2.5)
    muted = score(vk.Views(table, [graph]), y, view_weights=[1, 0])
    assert muted == pytest.approx(score(table, y), abs=0.01)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_scrambling_keeps_each_category_whole(form):
    rng = np.random.default_rng(0)
    levels = np.eye(3)[rng.integers(3, size=200)]
    mixed = scrambled(form(np.c_[levels, levels]), np.repeat([0, 1], 3), rng)
    assert (mixed[:, :3].sum(axis=1) == 1).all() and (mixed[:, 3:].sum(axis=1) == 1).all()
    assert (mixed[:, :3] * mixed[:, 3:]).sum() < 100


def test_unrelated_categories_do_not_outweigh_a_table_with_groups():
    table, _, y = planted(900, 3, 2, 0, signal=4)
    rng = np.random.default_rng(0)
    answers = pd.DataFrame({name: rng.choice(list("abcdef"), 900) for name in "uvwxyz"})
    model = vk.FusedClustering(3, random_state=0).fit({"table": table, "answers": answers})
    assert model.view_weights_[0] > 0.9 and accuracy(y, model.labels_) > 0.95
