"""Frames are typed column by column, and a category counts for what it shares."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import viewknit as vk
from tests.preparing import coordinates, counts, likeness, recovered
from viewknit.cli import main
from viewknit.views.plan import plan
from viewknit.views.prepare import fit_preparations
from viewknit.views.repeats import repeated_column

GROUPS = np.arange(300) % 3


def read(cells, **options):
    return vk.Views(pd.DataFrame({"x": 0.5, "c": cells}), **options)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["90 min", "45 min", None], [90, 45, np.nan]),
        (["1h 30min", "45 min", "0:10:00"], [5400, 2700, 600]),
        (["$1,200.50", "-$3", "$7"], [1200.5, -3, 7]),
        (["12%", "7.5 %", "100%"], [12, 7.5, 100]),
        (["4", "<LOD", "2", ">ULOQ"], [4, 1, 2, 4]),
        (["<0.5", "3", ">100"], [0.25, 3, 100]),
        (["1970-01-02", "1970-02-01T12:00:00"], [1, 31.5]),
        (["02/01/1970", "13/01/1970"], [1, 12]),
        (["02/01/1970", "01/13/1970"], [31, 12]),
        (pd.to_datetime(["1970-01-03", None]), [2, np.nan]),
        (pd.to_timedelta([1, 2], "min"), [60, 120]),
        (pd.Categorical(["mid", "low", "top"], ["low", "mid", "top"], ordered=True), [1, 0, 2]),
    ],
)
def test_cells_become_numbers(cells, numbers):
    np.testing.assert_allclose(read(cells).features[0][:, 1], numbers)


@pytest.mark.parametrize(
    "cells", [["1", "2", "3A"], ["007", "012", "007"], ["<18", "18-65", ">65"]]
)
def test_codes_are_categories(cells):
    assert read(cells).categories[0] == {"c": sorted(set(cells))}


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "oops", "3"], "'oops' among numbers, at row 1, column 'c'"),
        ([*(f"{i} kg" for i in range(30)), "5 lb"], "'5 lb' among numbers in kg, at row 30"),
        (["2020-01-01", "2020-02-03", "soon"], "'soon' among dates, at row 2"),
    ],
)
def test_a_cell_that_does_not_fit_is_named(cells, message):
    with pytest.raises(vk.InputError, match=message):
        read(cells)


def test_record_numbers_and_zip_codes_are_no_measurements():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=300),
            "zip": rng.choice([10001, 60614, 94110], 300),
            "invoice_no": rng.permutation(10**6)[:300],
            "k": rng.permutation(300) + 7,
            "name": [f"n{i}" for i in range(300)],
            "income": rng.permutation(10**6)[:300],
        }
    )
    with pytest.warns(UserWarning, match="left out"):
        views = vk.Views(frame)
    assert views.columns[0] == ["x", "zip=10001", "zip=60614", "zip=94110", "income"]
    types = {"zip": "number", "k": "number", "invoice_no": "ignore", "name": "ignore"}
    assert vk.Views(frame, column_types=types).columns[0] == ["x", "zip", "k", "income"]
    for types, message in (({"y": "date"}, "no view has such"), ({"x": "colour"}, "one of the")):
        with pytest.raises(vk.InputError, match=message):
            vk.Views(frame, column_types=types)


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array, "dask"])
def test_a_matrix_with_named_columns_is_typed_as_a_frame_is(store):
    store = pytest.importorskip("dask.array").from_array if store == "dask" else store
    values = np.column_stack([np.sin(np.arange(300)), np.arange(300) * 7, 10001 + GROUPS])
    with pytest.warns(UserWarning, match="'order_no' left out"):
        kept = vk.Views(vk.Table(store(values[:, :2]), columns=["x", "order_no"]))
        coded = vk.Views(vk.Table(store(values), columns=["x", "order_no", "zip"]))
    assert kept.columns[0] == ["x"] and type(kept.features[0]) is type(store(values))
    assert list(coded.categories[0]) == ["zip"]


def test_a_declared_type_decides_whether_a_column_is_logged():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"cost": rng.lognormal(3, 2, 300), "age": rng.normal(50, 9, 300)})
    for types, logged in (({}, ["cost"]), ({"cost": "number", "age": "amount"}, ["age"])):
        views = vk.Views(frame, column_types=types)
        (how,) = fit_preparations(views.features, views.present, views.descriptions)
        assert list(frame.columns[how.scaling.curve.cofactors > 0]) == logged


def reviews(rng):
    words = np.array([f"w{i}x" for i in range(90)])
    text = [" ".join(rng.choice(words[30 * g : 30 * g + 40], 12)) for g in GROUPS]
    return pd.DataFrame({"price": rng.normal(size=300), "review": text})


def test_free_text_is_a_view_that_one_new_row_is_read_into(tmp_path):
    frame = reviews(np.random.default_rng(0))
    model = vk.FusedClassifier(random_state=0).fit({"shop": frame}, GROUPS)
    assert model.kinds_ == {"shop": "normalised", "shop:review": "words"}
    vk.save(model, tmp_path / "model.vk")
    model = vk.load(tmp_path / "model.vk")
    for row in range(3):
        new = frame.iloc[[row]].assign(review=frame["review"][row].upper() + " unheard")
        assert model.predict(vk.Views({"shop": new})).tolist() == [GROUPS[row]]
    assert vk.Views({"shop": frame[["review"]]}).names == ("shop",)


def measures(rng, narrow):
    centres = np.array([[0, 0], [6, 0], [3, 5]]) if narrow else rng.normal(size=(3, 20))
    return pd.DataFrame(centres[GROUPS] + rng.normal(size=(300, centres.shape[1]))).add_prefix("x")


@pytest.mark.parametrize("narrow", [False, True])
@pytest.mark.parametrize("levels", [["m", "f"], [0, 1], [1, 2, 3], [f"s{i}" for i in range(40)]])
@settings(max_examples=3)
@given(st.integers(0, 10**6))
def test_a_random_category_changes_nothing(narrow, levels, seed):
    rng = np.random.default_rng(seed)
    frame = measures(rng, narrow) * np.geomspace(1, 100, 2 if narrow else 20)
    assert likeness(coordinates(frame), coordinates(frame.assign(c=rng.choice(levels, 300)))) > 0.99


def test_donors_within_a_group_coincide():
    rng = np.random.default_rng(0)
    donors = [f"d{group}{at}" for group, at in zip(GROUPS, rng.integers(5, size=300), strict=True)]
    points = coordinates([measures(rng, False), pd.DataFrame({"donor": donors})], view=1)
    assert likeness(points, np.eye(3)[GROUPS]) > 0.9


def test_categories_win_where_they_carry_the_groups_or_the_labels():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(300, 4))).add_prefix("x")
    assert recovered(coordinates(noise.assign(c=np.take(list("abc"), GROUPS))), GROUPS) == 1
    coin = rng.integers(2, size=300)
    frame = measures(rng, True).assign(c=np.take(["m", "f"], coin))
    assert likeness(coordinates(frame), np.eye(2)[coin]) < 0.05
    assert likeness(coordinates(frame, labels=coin), np.eye(2)[coin]) > 0.2


def test_a_category_of_many_levels_stays_sparse_and_counts():
    rng = np.random.default_rng(0)
    groups = np.arange(3000) % 3
    towns = [
        f"t{group}_{at}" for group, at in zip(groups, rng.integers(100, size=3000), strict=True)
    ]
    frame = pd.DataFrame(2.5 * np.eye(3)[groups] + rng.normal(size=(3000, 3))).add_prefix("x")
    views = vk.Views(frame.assign(town=towns))
    assert sp.issparse(views.features[0])
    assert recovered(coordinates(views), groups) > recovered(coordinates(frame), groups) + 0.1


def test_counts_beside_a_category_are_still_counts():
    frame = pd.DataFrame(counts(np.random.default_rng(0), n=300)).add_prefix("G")
    views = vk.Views(frame.assign(lane=np.repeat(["a", "b"], 150)))
    assert views.descriptions[0].kind == "rna"
    assert likeness(coordinates(frame), coordinates(views)) > 0.99


def test_clusters_that_repeat_a_column_are_noted():
    frame = pd.DataFrame({"x": np.sin(np.arange(300)), "site": np.take(list("abc"), GROUPS)})
    views = vk.Views({"clinic": frame.assign(sex=np.arange(300) % 2)})
    assert "column 'site' of view 'clinic'" in repeated_column(views, (GROUPS + 1) % 3)
    assert "column 'sex'" in repeated_column(views, np.arange(300) % 2)
    assert repeated_column(views, np.arange(300) // 100) is None
    assert repeated_column(views, np.zeros(300, int)) is None


def test_inspect_shows_what_the_fit_does(tmp_path, capsys):
    rng = np.random.default_rng(0)
    frame = measures(rng, False).assign(
        cost=rng.lognormal(3, 2, 300),
        coin=rng.choice(["m", "f"], 300),
        stage=np.take(["I", "II", "III"], GROUPS),
    )
    (planned,) = plan(vk.Views(frame))
    assert {c.name: c.type for c in planned.columns} == {
        "coin": "category",
        "stage": "category",
        "cost": "amount",
    }
    assert planned.columns[0].weight == 0 and planned.columns[1].weight > 0.5
    assert vk.FusedClustering(3).fit(frame).kinds_["view0"] == planned.kind
    frame.to_csv(tmp_path / "a.csv", index=False)
    assert main(["inspect", str(tmp_path / "a.csv"), "--kind", "a=embedding"]) == 0
    shown = capsys.readouterr().out
    assert "a: embedding (overruled)" in shown and "text that repeats" in shown


def answers(rng, telling, idle, n=1500):
    """A survey of three classes, and the classes."""
    y = rng.integers(3, size=n)
    shares = [0.65] * telling + [0] * idle
    codes = [np.where(rng.random(n) < share, y, rng.integers(3, size=n)) for share in shares]
    return pd.DataFrame({f"q{at}": np.take(list("abc"), c) for at, c in enumerate(codes)}), y


def test_idle_questions_do_not_hide_a_survey_s_classes():
    survey, y = answers(np.random.default_rng(0), 6, 6)
    assert vk.metrics.accuracy(y, vk.FusedClustering(3, random_state=0).fit_predict(survey)) > 0.93


def test_idle_questions_make_no_further_clusters_unless_given_a_weight():
    survey, _ = answers(np.random.default_rng(0), 3, 6)
    with pytest.raises(vk.InputError, match=r"only 27 of the 1500 samples .* columns that count"):
        vk.FusedClustering(40).fit(survey)
    model = vk.FusedClustering(40, view_weights=[0.9, 0.1], random_state=0)
    assert len(set(model.fit_predict([survey.iloc[:, :3], survey.iloc[:, 3:]]))) == 40


@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize("own_view", [False, True])
def test_dummies_count_as_their_category_does(drop_first, own_view):
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.normal(size=(300, 12)) + 1.5 * rng.normal(size=(3, 12))[GROUPS])
    idle = pd.DataFrame({name: rng.choice(list("vwxyz"), 300) for name in ("site", "ward")})
    tables = [numbers.add_prefix("x"), pd.get_dummies(idle, drop_first=drop_first, dtype=int)]
    model = vk.FusedClustering(random_state=0).fit(
        tables if own_view else pd.concat(tables, axis=1)
    )
    assert vk.metrics.accuracy(GROUPS, model.labels_) > 0.97


@pytest.mark.parametrize("towns", [4, 12])
def test_a_category_written_twice_does_not_vouch_for_itself(towns):
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.normal(size=(300, 12)) + 1.5 * rng.normal(size=(3, 12))[GROUPS])
    town = rng.integers(towns, size=300)
    frame = numbers.add_prefix("x").assign(
        town=[f"t{at}" for at in town], land=np.take(list("abcd"), town % 4)
    )
    assert vk.metrics.accuracy(GROUPS, vk.FusedClustering(random_state=0).fit_predict(frame)) > 0.97


def test_measurements_beside_many_flags_are_no_counts():
    rng = np.random.default_rng(0)
    sizes = np.exp(0.2 * rng.normal(size=(300, 20)) + 0.3 * rng.normal(size=(3, 20))[GROUPS])
    table = np.column_stack([sizes * np.logspace(-2, 3, 20), rng.random((300, 60)) < 0.05])
    model = vk.FusedClustering(3, random_state=0).fit(table)
    assert model.kinds_ == {"view0": "continuous"}
    assert vk.metrics.accuracy(GROUPS, model.labels_) > 0.97


def test_a_narrow_table_with_groups_outweighs_one_idle_column():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(300, 5)) + 4 * rng.normal(size=(3, 5))[GROUPS]
    model = vk.FusedClustering(3, random_state=0).fit([table, rng.uniform(20, 80, (300, 1))])
    assert vk.metrics.accuracy(GROUPS, model.labels_) > 0.97
