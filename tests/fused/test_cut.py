"""The cut stage: trees, the ranking of cuts, and levels."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy

import viewknit as vk
from tests.samples import blobs, network
from tests.test_kinds import real_views
from viewknit.evaluate.metrics import ari
from viewknit.graph.hierarchy import agglomerate, branches, flow_between, leaves_under, nodes_at
from viewknit.solvers.fused.graphs import Graphs
from viewknit.solvers.fused.partition import Terrain, candidates, consensus, information, ranked


@given(st.integers(0, 10**6), st.integers(2, 14), st.sampled_from([0, 0.5, 1]))
def test_agglomeration_takes_the_best_pair_at_every_step(seed, m, lean):
    flow = np.random.default_rng(seed).random((m, m)) ** 4
    flow += flow.T
    linkage = agglomerate(flow, lean=lean)
    assert hierarchy.is_valid_linkage(linkage)
    for step, height in enumerate(linkage[:, 2]):
        members = np.eye(m - step)[branches(linkage, m, m - step)]
        merged = members.T @ flow @ members
        volumes = merged.sum(axis=1)
        ties = merged * np.add.outer(volumes, volumes) ** lean / np.outer(volumes, volumes)
        assert 1 / height == pytest.approx(np.triu(ties, 1).max())


@given(st.integers(0, 10**6))
def test_given_groups_are_a_level_of_the_tree(seed):
    rng = np.random.default_rng(seed)
    flow, groups = rng.random((12, 12)), rng.integers(4, size=12)
    assert ari(groups, branches(agglomerate(flow + flow.T, groups), 12, len(set(groups)))) == 1


@given(st.integers(0, 10**6), st.integers(2, 12))
def test_the_nodes_of_a_level_hold_its_branches(seed, count):
    flow = np.random.default_rng(seed).random((12, 12))
    linkage = agglomerate(flow + flow.T)
    members = leaves_under(linkage)[nodes_at(linkage, count)]
    assert members.shape == (count, 12) and (members.sum(axis=0) == 1).all()
    assert ari(members.argmax(axis=0), branches(linkage, 12, count)) == 1


@given(st.integers(0, 10**6))
def test_the_flow_is_each_pair_of_groups_share_of_the_weight(seed):
    rng = np.random.default_rng(seed)
    weights, labels = rng.random((20, 20)) * (rng.random((20, 20)) < 0.3), rng.integers(4, size=20)
    weights, members = weights + weights.T, np.eye(labels.max() + 1)[labels]
    expected = members.T @ weights @ members / weights.sum()
    np.testing.assert_allclose(flow_between(sp.csr_array(weights), labels), expected, atol=1e-12)


def test_the_search_ends_early_only_on_a_cut_that_k_means_finds_too():
    views, truth = blobs(300)
    graph = vk.FusedGraph(random_state=0).fit(views)
    terrain = Terrain.of(Graphs(graph.graph_, graph.graph_, 15), graph.embedding_)
    lumped = np.where(truth == 2, 2, np.arange(300) * (truth == 0) > 250)
    agreed, disputed = (candidates(terrain, 3, 0, [labels] * 4) for labels in (truth, lumped))
    assert len(agreed) < 10 < len(disputed)
    assert ari(truth, consensus(ranked(disputed, terrain.graphs))) == 1


def test_a_small_clique_is_credited_with_less_than_a_large_one():
    def credit(size):
        labels = (np.arange(300) < size).astype(int)
        flow = flow_between(network(labels, inside=1, between=0), labels)
        return information(flow, np.bincount(labels), 15) / information(
            flow, np.bincount(labels), 0
        )

    assert credit(15) < 0.6 < 0.9 < credit(150) < 1


def test_the_consensus_outvotes_each_cuts_own_mistakes():
    truth = np.arange(90) % 3
    pool = [(truth + shift + (np.arange(90) // 6 == shift)) % 3 for shift in range(3)]
    assert ari(truth, consensus(pool)) == 1


@pytest.fixture(scope="module")
def model():
    return vk.FusedClustering(3, n_landmarks=700, random_state=0).fit(blobs(1000, noise=3)[0])


def test_each_level_splits_one_cluster_and_is_numbered_by_size(model):
    assert np.array_equal(model.cut(3), model.labels_)
    for k in range(1, 101):
        coarse, fine = model.cut(k), model.cut(k + 1)
        assert len(set(zip(coarse, fine, strict=True))) == len(set(fine)) == k + 1
        assert (np.diff(np.bincount(fine)) <= 0).all()


def test_scipy_reads_the_tree_as_we_do(model):
    assert hierarchy.is_monotonic(model.linkage_)
    drawn = hierarchy.dendrogram(model.linkage_, no_plot=True)
    assert sorted(drawn["leaves"]) == sorted(set(model.leaves_))
    for k in (2, 3, 17):
        theirs = hierarchy.fcluster(model.linkage_, k, "maxclust")[model.leaves_]
        assert ari(theirs, model.cut(k)) == 1


def test_predict_answers_at_any_level(model):
    assert np.array_equal(model.predict(blobs(1000, noise=3)[0], 20), model.cut(20))


@pytest.mark.parametrize("k", [0, 2.5, 5000])
def test_a_level_that_the_tree_lacks_is_refused(model, k):
    with pytest.raises(vk.InputError, match=r"can be cut into 1 to \d+ clusters"):
        model.cut(k)


def test_the_evidence_names_a_coarse_and_a_fine_level_and_the_tree_holds_both():
    rng = np.random.default_rng(0)
    fine = rng.integers(12, size=1800)
    centres = np.hstack([9 * np.eye(3)[fine % 3], 4 * np.eye(12)[fine]])
    model = vk.FusedClustering(random_state=0).fit(centres + rng.normal(size=centres.shape))
    assert {3, 12} <= set(model.k_evidence_["k"])
    assert len(model.k_evidence_["k"]) <= 6
    assert ari(fine % 3, model.cut(3)) == 1
    assert ari(fine, model.cut(12)) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_groups_of_thirty_to_one_are_kept_whole(seed):
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(5), [900, 400, 150, 70, 30])
    views = [4 * np.eye(5, 15)[y] + rng.normal(size=(len(y), 15)) for _ in range(2)]
    assert ari(y, vk.FusedClustering(5, random_state=0).fit_predict(views)) > 0.97


def test_equal_rows_weigh_as_many_as_they_are():
    rng, y = np.random.default_rng(0), np.arange(900) % 3
    answers = np.where(rng.random((900, 4)) < 0.8, y[:, None], rng.integers(3, size=(900, 4)))
    model = vk.FusedClustering(3, kinds="categories", random_state=0)
    assert ari(y, model.fit_predict(answers)) > 0.85


def test_clear_small_groups_are_not_left_inside_their_large_relatives():
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(9), [900, 700, 500, 200, 150, 100, 60, 50, 40])
    centres = np.hstack([14 * np.eye(3)[y % 3], 6 * np.eye(9, 20)[y]])
    labels = vk.FusedClustering(random_state=0).fit_predict(
        centres + rng.normal(size=centres.shape)
    )
    assert ari(y, labels) > 0.98


def test_new_samples_get_their_confidence_by_the_same_rule(model):
    found = model.assess(blobs(1000, noise=3)[0])
    np.testing.assert_allclose(found.confidence, model.confidence_, atol=1e-3)


@pytest.mark.parametrize("n, noise, seed", [(500, 1.3, 501), (2000, 1.5, 2000), (2000, 1.5, 2001)])
def test_no_cluster_is_spent_on_strays_while_overlapping_groups_stay_merged(n, noise, seed):
    data, rng = vk.datasets.large(n, seed=seed), np.random.default_rng(seed)
    tables = [x + noise * rng.standard_normal(x.shape, np.float32) for x in data.views.features]
    labels = vk.FusedClustering(10, random_state=0).fit_predict(tables)
    assert np.bincount(labels).min() > n / 20
    assert vk.metrics.accuracy(data.labels, labels) > 0.93


def test_the_chosen_level_is_not_spent_on_small_groups_beside_one_huge_one(data_folder):
    views = {name: table for stem, name, table in real_views(data_folder) if stem == "snare_cortex"}
    truth = np.load(data_folder / "cells/snare_cortex.npz")["y"]
    rows = np.flatnonzero(truth != "")
    for seed in range(4):
        model = vk.FusedClustering(random_state=seed).fit(vk.Views(views)[rows])
        assert ari(truth[rows], model.labels_) > 0.6
