import numpy as np
import pandas as pd
import pytest

import viewknit as vk
from viewknit.evaluate.metrics import accuracy
from viewknit.solvers.fused.regions import nearest_in_section

TABLE = pd.DataFrame({"gene": [1.0, 2.0, 4.0, 3.0]}, index=list("abcd"))
XY = np.arange(8.0).reshape(4, 2)


@pytest.mark.parametrize(
    "given",
    [
        XY,
        {"x": XY[:, 0], "y": XY[:, 1]},
        dict(zip("dcba", XY[::-1], strict=True)),
        pd.DataFrame(np.r_[XY[::-1], [[9, 9]]], index=list("dcbaz")),
    ],
)
def test_positions_are_joined_by_id_and_follow_rows(given):
    views = vk.Views({"rna": TABLE}, positions=given)
    np.testing.assert_array_equal(views.positions, XY)
    np.testing.assert_array_equal(views[[2, 0]].positions, XY[[2, 0]])
    assert views.with_positions(None).positions is None and views.positions is not None


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("spatial", "two or three coordinates"),
        (XY[:, :1], "two or three columns, not 1"),
        (XY[:3], "4 samples, but positions has 3 rows"),
        (pd.DataFrame(XY[:3], index=list("abd"), columns=["x", "y"]), "column 'x'.*'c'"),
        ({"x": XY[:, 0], "y": [1, "far", 2, 3]}, "column 'y'.*'b'"),
    ],
)
def test_bad_positions_are_named(given, message):
    with pytest.raises(vk.InputError, match=message):
        vk.Views({"rna": TABLE}, positions=given)


def tissue(n=900, dims=2, seed=0):
    """Three bands that hold the same three cell types, in other proportions."""
    rng = np.random.default_rng(seed)
    xy = rng.random((n, dims))
    band = (3 * xy[:, 0]).astype(int)
    kind = np.where(rng.random(n) < 0.6, band, rng.integers(3, size=n))
    return 4 * np.eye(3, 8)[kind] + rng.normal(size=(n, 8)), xy, band, kind


@pytest.mark.parametrize("dims", [2, 3])
def test_clusters_are_regions_with_positions_and_types_without(dims):
    table, xy, band, kind = tissue(dims=dims)
    model = vk.FusedClustering(3, random_state=0)
    assert accuracy(band, model.fit_predict(vk.Views(table, positions=xy))) > 0.9
    assert accuracy(kind, model.fit_predict(table)) > 0.95


@pytest.mark.parametrize("n_landmarks", [300, 20_000])
def test_a_new_section_gets_the_same_regions_in_any_unit(n_landmarks):
    (table, xy, band, _), (new, new_xy, new_band, _) = tissue(), tissue(seed=1)
    views = vk.Views(table, positions=xy)
    model = vk.FusedClustering(3, n_landmarks=n_landmarks, random_state=0).fit(views)
    found = model.predict(vk.Views(new, positions=1000 * new_xy[:, ::-1] + 5e6))
    assert accuracy(np.r_[band, new_band], np.r_[model.labels_, found]) > 0.9
    np.testing.assert_array_equal(model.predict(views), model.labels_)


def test_positions_survive_saving_and_must_be_on_both_sides(tmp_path):
    table, xy, *_ = tissue(300)
    views = vk.Views(table, positions=xy)
    vk.save(model := vk.FusedClustering(3, random_state=0).fit(views), tmp_path / "model.vk")
    np.testing.assert_array_equal(vk.load(tmp_path / "model.vk").predict(views), model.labels_)
    with pytest.raises(vk.InputError, match="fitted with positions"):
        model.predict(table)
    with pytest.raises(vk.InputError, match="fitted without"):
        model.fit(table).predict(views)


def test_sections_share_no_neighbours_though_their_coordinates_overlap():
    batch = pd.Categorical(["a"] * 30 + ["b"] * 3 + ["c"])
    positions = np.random.default_rng(0).integers(3, size=(34, 2)).astype(float)
    lists = nearest_in_section(positions, batch, 6)
    assert (batch.codes[lists] == batch.codes[:, None]).all()
    np.testing.assert_array_equal(lists[:, 0], np.arange(34))
    assert all(len(set(row)) == 7 for row in lists[:30])


def test_mirrored_sections_keep_their_own_regions():
    (first, xy, band, _), (second, other_xy, other_band, _) = tissue(), tissue(seed=1)
    given = {"batch": np.repeat([0, 1], 900), "positions": np.r_[xy, 1 - other_xy]}
    labels = vk.FusedClustering(3, random_state=0).fit_predict(
        vk.Views(np.r_[first, second], **given)
    )
    assert accuracy(np.r_[band, other_band], labels) > 0.9


def test_the_number_of_regions_is_found_and_is_one_where_nothing_varies():
    table, xy, *_ = tissue(2000)
    model = vk.FusedClustering(random_state=0)
    assert model.fit(vk.Views(table, positions=xy)).n_clusters_ == 3
    assert model.fit(vk.Views(table, positions=xy[::-1])).n_clusters_ == 1


def test_a_table_counts_by_what_it_says_of_regions_even_where_it_is_absent():
    table, xy, band, _ = tissue()
    table[::4] = np.nan
    views = vk.Views({"bands": table, "types": tissue(seed=1)[0]}, positions=xy)
    model = vk.FusedClustering(3, random_state=0).fit(views)
    assert model.view_weights_[0] > 0.85 and accuracy(band, model.labels_) > 0.85


@pytest.mark.parametrize("n", [2, 5, 30])
def test_a_few_samples_at_one_position_are_clustered(n):
    views = vk.Views(tissue(n)[0], positions=np.zeros((n, 2)))
    assert set(vk.FusedClustering(1, random_state=0).fit_predict(views)) == {0}


@pytest.mark.parametrize("method", [vk.GMC, vk.SpectralClustering, vk.SDCN])
def test_other_methods_refuse_positions(method):
    if method is vk.SDCN:
        pytest.importorskip("torch")
    table, xy, *_ = tissue(60)
    with pytest.raises(vk.InputError, match="cannot use positions"):
        method(3).fit(vk.Views(table, positions=xy))
