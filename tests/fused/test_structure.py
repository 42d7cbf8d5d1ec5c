"""Telling groups from slices of one cloud."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import viewknit as vk
from tests.samples import blobs
from viewknit.solvers.fused.structure import split_support, valley


def cloud(kind, rng):
    latent = rng.normal(size=(400, 3)) * [3, 1, 1]
    shown = latent @ rng.normal(size=(3, 30)) / 2 + rng.normal(size=(400, 30))
    return {
        "noise": [rng.normal(size=(400, 30)), rng.normal(size=(400, 10))],
        "correlated": [shown[:, :20], shown[:, 20:]],
        "skewed": [np.exp(shown / 3)],
        "a square": [rng.random((400, 2))],
    }[kind]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", ["noise", "correlated", "skewed", "a square"])
def test_a_cloud_is_one_cluster_and_can_still_be_sliced(kind, seed):
    views = cloud(kind, np.random.default_rng(seed))
    with pytest.warns(UserWarning, match="no more clustered than a cloud"):
        model = vk.FusedClustering(random_state=seed).fit(views)
    assert model.n_clusters_ == 1
    assert not model.labels_.any() and not model.predict(views).any()
    assert len(set(model.cut(4))) == 4


@pytest.mark.parametrize(
    ("shape", "seed"), [((2, 1000, 2), 10), ((2, 1000, 3), 7), ((2, 1000, 1), 7)]
)
def test_one_chance_valley_among_dozens_of_splits_makes_no_groups(shape, seed):
    views = list(np.random.default_rng(seed).normal(size=shape))
    with pytest.warns(UserWarning, match="no more clustered than a cloud"):
        assert vk.FusedClustering(random_state=seed).fit(views).n_clusters_ == 1


def test_a_deep_valley_supports_the_slices_above_it():
    points = np.random.default_rng(0).normal(size=(640, 10))
    points[600:, 1] += 12
    leaves = np.r_[points[:600, 0] > 0, np.full(40, 2)]
    support = split_support(np.array([[1, 2, 1, 2], [0, 3, 2, 3]]), leaves, points, 3, 0)
    assert valley(points[leaves == 0], points[leaves > 0]).depth() < 1 <= support.min()


@pytest.mark.parametrize(("n", "width", "gap"), [(400, 2, 6), (300, 20, 5), (36, 8, 9)])
def test_two_groups_are_not_called_one(n, width, gap):
    points = np.random.default_rng(0).normal(size=(n, width))
    points[::2, :2] += gap / np.sqrt(2)
    assert vk.FusedClustering(random_state=0).fit(points).n_clusters_ > 1


def test_splits_beyond_the_true_groups_are_marked_as_slices():
    support = vk.FusedClustering(6, random_state=0).fit(blobs(600, noise=1.5)[0]).split_support_
    assert (support[-2:] >= 1).all()
    assert (support[-5:-2] < 1).all()
    assert np.isnan(support[:-5]).all()


@given(st.integers(0, 10**6), st.integers(20, 300), st.integers(1, 60))
def test_halving_a_gaussian_leaves_no_valley(seed, n, width):
    points = np.random.default_rng(seed).normal(size=(n, width))
    along = points @ np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2][0]
    assert valley(points[along > np.median(along)], points[along <= np.median(along)]).depth() < 1


def test_clusters_that_repeat_a_column_are_noted():
    (table, _), y = blobs(150)
    frame = pd.DataFrame(table).add_prefix("x").assign(site=np.array(["a", "b", "c"])[y])
    with pytest.warns(UserWarning, match="merely repeat column 'site'"):
        assert len(vk.FusedClustering(3, random_state=0).fit(frame).notes_) == 1
