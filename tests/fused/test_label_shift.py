from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import viewknit as vk
from tests.samples import blobs, few_labels
from viewknit.solvers.fused.known import Known
from viewknit.solvers.fused.label_shift import label_worth, weighed
from viewknit.solvers.fused.learners import fit_ridge

SEEDS = pytest.mark.parametrize("seed", range(10))


@SEEDS
def test_even_labels_and_fair_ones_keep_their_weight(seed):
    counts = np.random.default_rng(seed).integers(1, 200, 2 + seed)
    assert label_worth(counts, 7.0 * counts) == pytest.approx(1, abs=1e-5)
    assert label_worth(np.full(len(counts), 5), 7.0 * counts) == pytest.approx(1, abs=1e-5)


@SEEDS
def test_a_class_weighs_between_an_even_share_and_a_fair_one(seed):
    counts, sizes = np.random.default_rng(seed).integers(1, 200, (2, 2 + seed))
    worth = label_worth(counts, sizes)
    shares, fair = counts * worth / (counts @ worth), sizes / sizes.sum()
    assert ((shares - fair) * (shares - 1 / len(sizes)) < 1e-6).all()
    assert counts @ worth == pytest.approx(counts @ worth**2, rel=1e-5)


def test_features_that_tell_nothing_leave_unequal_counts_as_they_are():
    codes = np.repeat([0, 1, 2, -1], [150, 40, 10, 800])
    noise = np.random.default_rng(0).normal(size=(1000, 25)).astype(np.float32) / 5
    assert weighed(Known.of(codes, 3, 0), noise).worth == pytest.approx(1, abs=0.2)


def test_the_weighted_ridge_leaves_each_label_out_exactly():
    rng = np.random.default_rng(0)
    known = replace(Known.of(np.arange(30) % 3, 3, 0), worth=np.float32([0.1, 1, 4]))
    features = rng.normal(size=(30, 5)).astype(np.float32)
    held_out = fit_ridge(features.copy(), known, 2.0)[2]
    for row, rest in enumerate(~np.eye(30, dtype=bool)):
        rule = Ridge(2.0).fit(features[rest], known.targets[rest], known.weights[rest])
        assert held_out[row] == pytest.approx(rule.predict(features[[row]])[0], abs=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("plentiful", [[0], [0, 1]])
def test_more_labels_of_some_classes_do_not_swamp_the_others(plentiful):
    views, y = blobs(1500, noise=5)
    few = few_labels(y, 5)
    many = np.where(np.isin(y, plentiful) & (np.arange(1500) % 10 < 7), y, few)
    before, after = (
        np.mean((vk.FusedClassifier(random_state=0).fit(views, given).transduction_ == y)[many < 0])
        for given in (few, many)
    )
    assert after > before - 0.03 > 0.75
