"""Tables in the layouts that archives and pipelines publish: direction, ids, and every row."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import viewknit as vk

SAMPLES = [f"KX-{i:03}-T" for i in range(6)]
GENES = ["TP53", "ACTB", "KRT5", "MYC", "CD4", "GAPDH", "EGFR", "ALB"]
VALUES = np.random.default_rng(0).integers(1, 900, (8, 6))


def lines(rows, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def across(corner, names=GENES, samples=SAMPLES, **annotations):
    body = zip(names, *annotations.values(), *VALUES.T, strict=True)
    return lines([[corner, *annotations, *samples], *body])


def under_header(text, *rows):
    return text.replace("\n", "\n" + lines(rows), 1)


PLACES = {"Chr": [1] * 8, "Start": range(1, 9), "End": range(11, 19), "Length": range(21, 29)}
LAYOUTS = {
    **{f"corner {c!r}": across(c) for c in ("", "sample", "id", "NAME", "Composite.Element.REF")},
    "metadata with numbers": lines([["!title", "x"], [], ["!dyes", *[1] * 6]] * 120)
    + across("ID_REF")
    + "!table_end\n",
    "places": "# Program:counter v2\n" + across("Geneid", **PLACES, Strand=["+"] * 8),
    "accession with blanks": across("Hugo_Symbol", Entrez_Gene_Id=[7, "", 9, "", 3, 4, 5, 6]),
    "unknown annotation": across("gene", Mappability=np.arange(8) / 8),
    "second header": under_header(across("Hybridization REF"), ["gene_id", *["count"] * 6]),
    "short header ending in a tab": across("")[1:].replace("\n", "\t\n", 1),
    "GCT 1.2": "#1.2\n8\t6\n" + across("Name", Description=range(8)),
    "GCT 1.3": "#1.3\n8\t6\t2\t1\n"
    + under_header(across("id", a=range(8), b=GENES), ["age", "na", "na", *range(6)]),
    "several measures": lines(
        [
            [
                "Protein IDs",
                "Score",
                *(f"{m} {s}" for m in ("iBAQ", "LFQ intensity") for s in SAMPLES),
            ],
            *([gene, 1.5, *row * 7, *row] for gene, row in zip(GENES, VALUES, strict=True)),
        ]
    ),
    "long, with no header": lines(
        [SAMPLES[j], GENES[i], VALUES[i, j]] for j in range(6) for i in range(8)
    ),
    "long": lines(
        [["", "gene", "sample", "value"]]
        + [[1 + 8 * j + i, GENES[i], SAMPLES[j], VALUES[i, j]] for j in range(6) for i in range(8)]
    ),
}


@pytest.mark.parametrize("name", ["assay.tsv", "assay", "assay.xls"])
@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_the_samples_are_found(write, text, name):
    views = vk.read(write(name, text)).views
    assert (views.ids.tolist(), views.columns) == (SAMPLES, (GENES,))
    assert_array_equal(views.features[0], VALUES.T)


def test_bars_inside_cells_do_not_split_them(write):
    names = [f"db|Z{j}|P{j};db|Y{j}|Q{j}" for j in range(8)]
    for name, mark in (("t.tsv", "\t"), ("t.txt", "\t"), ("t.csv", ",")):
        views = vk.read(write(name, across("Protein ID", names).replace("\t", mark))).views
        assert (views.ids.tolist(), views.columns) == (SAMPLES, (names,))


def test_blank_and_repeated_symbols_are_kept(write):
    text = across("Hugo_Symbol", ["TP53", "", "TP53", *GENES[3:]], Entrez_Gene_Id=range(11, 19))
    views = vk.read(write("t.txt", text)).views
    assert views.columns[0][:3] == ["TP53", "row 2", "TP53 (repeat 1)"]
    assert_array_equal(views.features[0], VALUES.T)


def test_a_row_under_the_header_can_be_the_labels(write):
    path = write("t.tsv", under_header(across("gene"), ["subtype", *"aabb", "NA", "b"]))
    assert vk.read(path, labels="subtype").labels.tolist() == [*"aabb", None, "b"]


def test_a_first_sample_with_words_for_values_is_no_annotation(write):
    rows = [[name, "failed", "failed"] if name == SAMPLES[0] else [name, 1, 2] for name in SAMPLES]
    with pytest.raises(vk.InputError, match="'failed'"):
        vk.read(write("t.tsv", lines([["id", "x", "y"], *rows])))


def test_a_word_in_a_sample_column_is_named_and_not_dropped(write):
    text = across("gene").replace(f"\t{VALUES[5, 2]}\t", "\toops\t")
    with pytest.raises(vk.InputError, match=r"row 'GAPDH', column 'KX-002-T': 'oops'"):
        vk.read(write("t.tsv", text))


def test_an_unclear_direction_is_asked_for(write):
    path = write("t.tsv", across("", list("abcdefgh")))
    with pytest.raises(vk.InputError, match="--samples rows or --samples columns"):
        vk.read(path)
    assert vk.read(path, samples="columns").views.ids.tolist() == SAMPLES


@pytest.mark.parametrize(
    ("corner", "rows", "columns"),
    [
        ("name", list("abcdefgh"), "Q{}"),
        ("word", list("abcdefgh"), "embedding_{}"),
        ("cell", range(1, 9), "CD1{}"),
        ("id", [f"m{i}" for i in range(8)], "ABC00{}"),
        ("order_ref", [f"G{i}" for i in range(8)], "price in {}"),
    ],
)
def test_a_hint_alone_turns_no_table(write, corner, rows, columns):
    text = across(corner, rows, [columns.format(j) for j in range(6)])
    assert_array_equal(vk.read(write("t.tsv", text)).views.features[0], VALUES)


def test_a_file_of_counts_for_each_sample(write):
    genes = [f"ENSG{j:011}" for j in range(8)]
    texts = (lines(zip(genes, counts, strict=True)) for counts in VALUES.T)
    data = vk.read([write(f"{s}.txt", t) for s, t in zip(SAMPLES, texts, strict=True)])
    views = data.views
    assert len(data.notes) == 3
    assert views.batch is None
    assert (views.ids.tolist(), views.columns) == (SAMPLES, (genes,))
    assert_array_equal(views.features[0], VALUES.T)


def test_two_assays_on_the_same_genes(write):
    views = vk.read(write("a.tsv", across("sample")), write("b.tsv", across("sample"))).views
    assert (views.ids.tolist(), views.names) == (SAMPLES, ("a", "b"))


@pytest.mark.parametrize("names", [GENES, list("abcdefgh")])
def test_ids_with_dots_for_dashes_are_shown(write, names):
    dotted = [name.replace("-", ".") for name in SAMPLES]
    first = write("a.tsv", across("", names, dotted))
    labels = write("y.csv", lines([["id", "type"], *zip(SAMPLES, "uuvvuv", strict=True)], ","))
    for more in ({"labels": labels}, {}):
        second = () if more else write("b.tsv", across("", [name + "p" for name in names]))
        with pytest.raises(vk.InputError, match=r"spell the same ones.*KX\.000\.T"):
            vk.read(first, second, **more)


@pytest.mark.parametrize("key", ["mrn", "eid"])
@pytest.mark.parametrize("counter", [range(30), range(1, 31), range(0, 90, 3)])
@pytest.mark.parametrize("place", [0, 2])
def test_a_row_counter_is_not_joined_on(tmp_path, key, counter, place):
    ids, frames = np.random.default_rng(0).choice(90_000, 30, replace=False) + 10_000, {}
    for name, order in (("a", ids), ("b", ids[::-1])):
        frames[name] = pd.DataFrame({f"{name}x": order / 7, f"{name}y": order / 9}, counter)
        frames[name].insert(place, key, order)
        frames[name].to_csv(tmp_path / f"{name}.csv")
    paths = sorted(tmp_path.iterdir())
    loaded = {path.stem: pd.read_csv(path) for path in paths}
    for views in (vk.read(paths).views, *(vk.Views(f) for f in (frames, loaded))):
        assert list(map(int, views.ids)) == ids.tolist()
        assert views.shape == (30, 4)
        np.testing.assert_allclose(*views.features)


def test_a_split_frame_keeps_the_index_that_its_labels_have():
    frame = pd.DataFrame({"patient_id": [907, 512, 733, 640], "x": [0.5, 1.5, 2.5, 3.5]})
    assert vk.Views(frame).ids.tolist() == [907, 512, 733, 640]
    part = vk.Views(frame.iloc[[3, 0, 2]])
    assert (part.ids.tolist(), part.columns) == ([3, 0, 2], (["x"],))


@pytest.mark.parametrize("mark", ",\t")
@pytest.mark.parametrize("column", range(4))
@pytest.mark.parametrize("opens", [0, 3, 150, 298])
@pytest.mark.parametrize("apart", [0, 1, 2, 40])
def test_a_stray_quote_never_costs_a_row(tmp_path, mark, column, opens, apart):
    closes = min(299, opens + apart)
    rows = [[f"s{i}", f"t{i % 2}", i % 7, f"u{i % 3}"] for i in range(300)]
    rows[opens][column] = f'"{rows[opens][column]}'
    if closes > opens:
        rows[closes][column] = f'{rows[closes][column]}"'
    path = tmp_path / "t.txt"
    path.write_text(lines([["id", "a", "b", "c"], *rows], mark))
    try:
        assert len(vk.read(path).views) == 300
    except vk.InputError as error:
        assert "quote" in str(error) or f"'\"{opens % 7}'" in str(error)


def test_a_cell_of_several_lines_is_one_cell(write):
    text = 'id,x,note\na,1,"one, two\nthree, four, five"\nb,2,no\nc,3,no\nd,4,no\n'
    assert vk.read(write("t.csv", text)).views.ids.tolist() == list("abcd")


def test_a_gct_file_that_is_cut_short(write):
    with pytest.raises(vk.InputError, match="declares 9 rows of data and holds 8"):
        vk.read(write("t.gct", LAYOUTS["GCT 1.2"].replace("8\t6", "9\t6", 1)))


def test_a_long_table_keeps_labels_and_gaps_and_refuses_repeats(write):
    text = "sample,label,analyte,level\n" + lines(
        ([s, s.upper(), f, i + j / 2] for i, s in enumerate("abc") for j, f in enumerate("pqr")),
        ",",
    )
    data = vk.read(write("t.csv", text.replace("c,C,r,3.0\n", "")))
    assert_array_equal(data.views.features[0], [[0, 0.5, 1], [1, 1.5, 2], [2, 2.5, np.nan]])
    assert data.labels.tolist() == list("ABC")
    with pytest.raises(vk.InputError, match="gives 'a' a second value of 'p'"):
        vk.read(write("t.csv", text + "a,A,p,7\n"))


def test_codes_reach_the_typing_of_columns_as_they_were_written(write):
    rows = ((f"s{i}", ["1", "2", "3", "3A"][i % 4], f"0213{i % 2}", i % 3) for i in range(40))
    path = write("t.csv", "id,stage,area,ward\n" + lines(rows, ","))
    (levels,) = vk.read(path, column_types={"ward": "category"}).views.categories
    assert levels == {"stage": [*"123", "3A"], "area": ["02130", "02131"], "ward": [*"012"]}


def test_labels_saved_as_floats_are_whole_numbers(tmp_path):
    np.savetxt(tmp_path / "x.csv", VALUES / 7, delimiter=",")
    np.savetxt(tmp_path / "y.csv", np.arange(8) % 2)
    assert vk.read(tmp_path / "x.csv", labels=tmp_path / "y.csv").labels.tolist() == ["0", "1"] * 4


@pytest.mark.parametrize("mark", [",", ";"])
def test_a_very_wide_table_costs_little_more_than_its_values(write, mark):
    values = np.random.default_rng(0).integers(0, 999, (4, 20_000)) / 8
    values[1, 9000] = np.nan
    rows = ([f"s{i}", *row] for i, row in enumerate(values))
    text = lines([["id", *(f"cg{j:08}" for j in range(20_000))], *rows], mark)
    path = write("t.csv", text.replace(".", ",") if mark == ";" else text)
    tracemalloc.start()
    views = vk.read(path).views
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(views.features[0], values)
    assert peak < 40e6
