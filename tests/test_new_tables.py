"""New data is read as the training data was, and refused if it was measured otherwise."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import viewknit as vk
from tests.preparing import counts
from viewknit.views.schema import Schema

GROUPS = np.arange(180) % 3
RNG = np.random.default_rng(0)
COUNTS = counts(RNG)
GENES = np.array([f"G{j}" for j in range(700)])
LOGS = RNG.uniform(4, 10, 120) + RNG.normal(size=(3, 120))[GROUPS] + RNG.normal(size=(180, 120))
CLINIC = pd.DataFrame(
    {
        "height": RNG.normal(160 + 10 * GROUPS, 3),
        "weight": RNG.normal(70, 9, 180),
        "status": np.take(["pos", "neg", "not done"], GROUPS),
    }
)


def aligned(old, new):
    return Schema.of(vk.Views({"a": old})).align(vk.Views({"a": new}), "model")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (LOGS, 2**LOGS),
        (LOGS, 2 ** LOGS[:1]),
        (2**LOGS, LOGS),
        (LOGS, LOGS - LOGS.mean(axis=0)),
        (LOGS - LOGS.mean(axis=0), LOGS + 2),
        (LOGS - 7, 100 * (LOGS - 7)),
        (COUNTS, np.log1p(COUNTS / COUNTS.sum(axis=1, keepdims=True) * 1e4)),
        (np.log1p(COUNTS / COUNTS.sum(axis=1, keepdims=True) * 1e4), 20 * COUNTS),
        (CLINIC, CLINIC.assign(height=CLINIC["height"] / 100)),
    ],
)
def test_another_scale_is_refused_with_both_ranges(old, new):
    with pytest.raises(vk.InputError, match=r"'a'.* scale .*run from \S+ to \S+, and the training"):
        aligned(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (LOGS, LOGS + RNG.normal(1, 1, 120)),
        (LOGS, LOGS[:1]),
        (LOGS[GROUPS > 0], LOGS[GROUPS == 0]),
        (COUNTS, RNG.binomial(COUNTS, 0.05)),
        (COUNTS, 50 * COUNTS),
        (COUNTS, COUNTS / COUNTS.sum(axis=1, keepdims=True) * 1e4),
        (CLINIC, CLINIC[:1].assign(weight=900)),
        (CLINIC, CLINIC[GROUPS == 2]),
        (
            CLINIC.assign(rare=0.5 * (np.arange(180) < 2)),
            CLINIC.assign(rare=8 * (np.arange(180) < 3)),
        ),
    ],
)
def test_batches_depths_and_single_samples_are_not(old, new):
    assert aligned(old, new).present.all()


@pytest.mark.parametrize("name", ["FusedClustering", "GMC", "SpectralClustering", "MKC"])
def test_every_method_checks_the_scale(name):
    model = getattr(vk, name)(3, random_state=0).fit(LOGS)
    with pytest.raises(vk.InputError, match="scale"):
        model.predict(2**LOGS)


def test_levels_match_whatever_their_case_and_spacing():
    new = CLINIC.replace({"pos": "Pos ", "not done": "NOT_DONE"})
    np.testing.assert_array_equal(aligned(CLINIC, new).features[0], vk.Views(CLINIC).features[0])
    genotypes = pd.DataFrame({"g": ["AA", "Aa", "aa"] * 2})
    assert aligned(genotypes, genotypes[1:2]).features[0].tolist() == [[0, 1, 0]]


def test_a_table_of_unseen_levels_is_refused_by_name():
    with pytest.raises(vk.InputError, match=r"never saw: 'pos\+'.* in column 'status'"):
        aligned(CLINIC[["status"]], CLINIC[["status"]] + "+")


def test_new_columns_are_not_guessed_again():
    old = pd.DataFrame(
        {"x": 0.5, "stage": ["1", "2b", "2b"], "day": ["13/01/1970", "02/01/1970", "03/01/1970"]}
    ).assign(wait=["30 min", "90 min", "<LOD"])
    new = pd.DataFrame({"wait": ["2 h"], "day": ["02/01/1970"], "stage": [1], "x": [0.5]})
    assert aligned(old, new).features[0].tolist() == [[0.5, 1, 0, 1, 120]]


@pytest.mark.parametrize("store", ["dense", "sparse", "dask"])
def test_a_query_is_placed_by_the_columns_that_it_has(store):
    model = vk.FusedClassifier(random_state=0).fit(
        vk.Table(COUNTS[:120], None, GENES), GROUPS[:120]
    )
    kept = np.random.default_rng(0).permutation(700)[:525]
    values = COUNTS[120:, kept]
    values = sp.csr_array(values) if store == "sparse" else values
    values = pytest.importorskip("dask.array").from_array(values, 25) if store == "dask" else values
    with pytest.warns(UserWarning, match=r"lacks 175 of the model's 700 columns \(25%\)"):
        assert np.mean(model.predict(vk.Table(values, None, GENES[kept])) == GROUPS[120:]) > 0.95


def test_a_query_without_the_columns_that_matter_is_refused():
    table = RNG.normal(size=(180, 100))
    table[:, :9] += 6 * np.eye(3)[GROUPS].repeat(3, axis=1)
    frame = pd.DataFrame(table).add_prefix("x")
    with pytest.raises(vk.InputError, match=r"lacks 9 .* held \d\d% of its signal"):
        aligned(frame, frame.iloc[:, 9:])
    with pytest.warns(UserWarning, match="placed by the rest"):
        assert np.isnan(aligned(frame, frame.iloc[:, :40]).features[0][:, 40:]).all()
    with pytest.raises(vk.InputError, match="lacks the model's columns 'weight'"):
        aligned(CLINIC, CLINIC.drop(columns="weight"))
