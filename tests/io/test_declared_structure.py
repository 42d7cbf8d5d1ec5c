"""What Parquet, AnnData, MATLAB, Excel and R files say about themselves."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import viewknit as vk

X = np.random.default_rng(0).normal(size=(12, 4))
IDS = [f"S{i}" for i in range(12)]
TYPES = list("pqr") * 4
FRAME = pd.DataFrame(X, columns=list("abcd"))


@pytest.mark.parametrize("name", ["patient", None])
@pytest.mark.parametrize("lazy", [False, True])
def test_parquet_ids_stored_as_a_range(tmp_path, name, lazy):
    pytest.importorskip("distributed")
    for view, first in (("a", 1001), ("b", 1004)):
        frame = FRAME.set_axis(pd.RangeIndex(first, first + 12, name=name)).add_prefix(view)
        frame.to_parquet(tmp_path / f"{view}.parquet")
    views = vk.read(sorted(tmp_path.iterdir()), lazy=lazy).views
    assert views.ids.tolist() == [str(i) for i in range(1001, 1016)]
    assert_array_equal(views.features[1][3:], X)


def test_parquet_parts_are_read_in_order_and_without_dasks_index(tmp_path):
    for at in range(12):
        part = FRAME[at : at + 1].set_axis(pd.Index([0], name="__null_dask_index__"))
        part.to_parquet(tmp_path / f"part.{at}.parquet")
    views = vk.read(tmp_path).views
    assert views.ids is None
    assert_array_equal(views.features[0], X)


def test_parquet_partitions_structs_and_dropped_lists(tmp_path):
    nested = {"tags": [[1] * i for i in range(12)], "at": [{"u": x} for x in X[:, 0]]}
    FRAME.assign(id=IDS, site=TYPES, **nested).to_parquet(tmp_path, partition_cols="site")
    with pytest.raises(vk.InputError, match="--drop 'tags'"):
        vk.read(tmp_path)
    data = vk.read(tmp_path, labels="site", drop="tags")
    assert dict(zip(data.views.ids, data.labels, strict=True)) == dict(zip(IDS, TYPES, strict=True))
    assert data.views.columns == ([*"abcd", "at.u"],)
    assert vk.read(tmp_path, drop=["tags", "at", "site"]).views.shape == (12, 4)


def test_an_ordered_factor_keeps_its_order(tmp_path):
    grade = pd.Categorical(["low", "mid", "high"] * 4, ["low", "mid", "high"], ordered=True)
    pd.DataFrame({"x": X[:, 0], "grade": grade}).to_parquet(tmp_path / "t.parquet")
    low, mid, high = vk.read(tmp_path / "t.parquet").views.features[0][:3, 1]
    assert low < mid < high


def cells(values=X, ids=IDS, **more):
    obs = pd.DataFrame({"type": TYPES[: len(ids)]}, ids)
    return pytest.importorskip("anndata").AnnData(values, obs, **more)


@pytest.mark.filterwarnings("ignore")
def test_anndata_in_zarr_keeps_its_cells(tmp_path):
    cells(sp.csr_matrix(X)).write_zarr(tmp_path / "a.zarr")
    cells(X[::-1].copy(), IDS[::-1]).write_zarr(tmp_path / "b.zarr")
    data = vk.read(tmp_path / "a.zarr", tmp_path / "b.zarr", labels=f"{tmp_path}/a.zarr:type")
    assert (data.views.ids.tolist(), data.labels.tolist()) == (IDS, TYPES)
    assert_array_equal(data.views.features[1], X)


def test_obsm_frames_and_several_layers(tmp_path):
    var = pd.DataFrame({"feature_types": ["Gene Expression", "Antibody Capture"] * 2}, [*"abcd"])
    layers = {"spliced": 2 * X, "unspliced": 3 * X}
    path = tmp_path / "cells.h5ad"
    cells(var=var, layers=layers, obsm={"tags": FRAME.set_axis(IDS)}).write_h5ad(path)
    assert vk.read(f"{path}:tags").views.columns == (list("abcd"),)
    views = vk.read(f"{path}:spliced,unspliced").views
    assert views.names == ("spliced_rna", "spliced_prot", "unspliced_rna", "unspliced_prot")
    assert_array_equal(views.features[2], 3 * X[:, ::2])


@pytest.mark.filterwarnings("ignore")
def test_mudata(tmp_path):
    mudata, path = pytest.importorskip("mudata"), tmp_path / "cells.h5mu"
    bare = cells(None, var=pd.DataFrame(index=[*"abcd"]), layers={"counts": 2 * X})
    both = mudata.MuData({"rna": cells(), "tags": bare})
    both.obsm["X_joint"] = X[:, :2]
    both.write(path)
    data = vk.read(path, labels="rna:type")
    assert (data.views.names, data.labels.tolist()) == (("rna", "tags_counts"), TYPES)
    data = vk.read(f"{path}:X_joint", labels=f"{path}:rna:type")
    assert_array_equal(data.views.features[0], X[:, :2])

    mudata.MuData({"a": cells(X[:6], IDS[:6]), "b": cells(X[6:], IDS[:6])}, axis=1).write(path)
    data = vk.read(path, labels="type")
    assert_array_equal(data.views.features[0], X)
    assert (data.origin.tolist(), data.labels.tolist()) == ([*"aaaaaabbbbbb"], TYPES)


@pytest.mark.parametrize("version", ["v7", "v7.3"])
def test_matlab_strings_are_read_and_views_keep_one_order(tmp_path, version):
    with pd.option_context("future.infer_string", pd.get_option("future.infer_string")):
        import matio
    strings = {"ids": np.array(IDS, "T"), "label": np.array(TYPES, "T"), "by": np.array("me", "T")}
    views = {f"view{n}": n * X for n in (1, 2, 10)}
    matio.save_to_mat(tmp_path / "d.mat", views | strings, version=version)
    data = vk.read(tmp_path / "d.mat")
    assert (data.views.names, data.views.ids.tolist()) == (tuple(views), IDS)
    assert data.labels.tolist() == TYPES


def test_merged_cells_and_a_far_formatted_one(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx", engine="xlsxwriter") as book:
        FRAME.set_axis(IDS).assign(label="").to_excel(book, startrow=2, index_label="id")
        sheet = book.sheets["Sheet1"]
        sheet.merge_range(0, 0, 0, 5, "A title")
        sheet.merge_range(3, 5, 8, 5, "ill"), sheet.merge_range(9, 5, 14, 5, "well")
        sheet.write_blank(1_000_000, 16_000, None, book.book.add_format({"bold": True}))
    data = vk.read(tmp_path / "t.xlsx")
    assert (data.views.shape, data.labels.tolist()) == ((12, 4), ["ill"] * 6 + ["well"] * 6)


def test_r_data_frames_and_workspaces(tmp_path):
    rdata = pytest.importorskip("rdata")
    # rdata cannot write an index of pandas 3's strings.
    frame = FRAME.set_axis(pd.Index(IDS, dtype=object)).assign(label=pd.Categorical(TYPES))
    rdata.write_rds(tmp_path / "a.rds", frame)
    data = vk.read(tmp_path / "a.rds")
    assert (data.views.ids.tolist(), data.labels.tolist()) == (IDS, TYPES)
    assert_array_equal(data.views.features[0], X)
    held = {"study": {"one": X, "two": 2 * X.T}, "type": pd.Categorical(TYPES), "seed": 1}
    rdata.write_rda(tmp_path / "b.RData", held)
    data = vk.read(f"{tmp_path}/b.RData:study", labels="type")
    assert (data.views.names, data.labels.tolist()) == (("study.one", "study.two"), TYPES)
    assert_array_equal(data.views.features[1], 2 * X)


def test_r_matrices_as_r_saves_them(tmp_path, rscript):
    rscript(
        """
        m <- matrix(c(1:19, NA), 5, 4, dimnames = list(paste0("gene", 1:5), paste0("S", 1:4)))
        sparse <- Matrix::Matrix(m[1:4, 4:1] * 1, sparse = TRUE)
        label <- factor(c(S4 = "p", S3 = NA, S2 = "q", S1 = "q"))
        helper <- function(x) x
        save(m, sparse, label, helper, file = "all.RData")
        """
    )
    data = vk.read(tmp_path / "all.RData")
    assert data.views.ids.tolist() == ["S1", "S2", "S3", "S4"]
    assert data.labels.tolist() == ["q", "q", None, "p"]
    assert_array_equal(data.views.features[0].ravel(), [*range(1, 20), np.nan])
    assert_array_equal(data.views.features[1].toarray(), data.views.features[0][:, :4])
