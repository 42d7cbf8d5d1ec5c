import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import scipy.io

import viewknit as vk
from viewknit.io.run import open_run

GMC = "cluster rna.csv tags.csv -k 3 --method gmc --no-report"


def test_inspect_shows_shapes_overlap_gaps_and_memory(shell):
    Path("a.csv").write_text("id,x,z\np,1,\nq,2,3\nr,4,5\n")
    Path("b.csv").write_text("id,w\nr,1\ns,2\n")
    Path("g.csv").write_text("source,target\np,q\n")
    found = shell.json("inspect a.csv --view second=b.csv --graph g.csv")
    first, second, graph = found["views"]
    assert (first["samples"], first["columns"], first["missing_cells"]) == (3, 2, 1)
    assert (second["name"], second["missing_samples"], graph["edges"]) == ("second", 2, 1)
    assert found["shared"]["a"] == {"a": 3, "second": 1, "g": 2}
    assert found["memory"]["needed_bytes"] > 0
    assert "In every view: 1 of 4 samples" in shell("inspect a.csv b.csv")[1]


def test_cluster_writes_a_whole_run_under_the_users_ids(shell, study):
    found = shell.json("cluster --view rna=rna.csv tags.csv --truth truth.csv --excel --seed 3")
    assert (found["out"], found["n_clusters"], found["scores"]["acc"]) == ("run", 3, 1)
    files = {path.name for path in Path("run").iterdir()}
    assert files == {"labels.csv", "labels.xlsx", "model.vk", "run.json", "report.html"}
    for name in ("labels.csv", "labels.xlsx"):
        assert shell.json(f"evaluate run/{name} --truth truth.csv")["scores"]["ari"] == 1
    model = vk.load("run/model.vk")
    written = vk.read("rna.csv", labels="run/labels.csv")
    assert dict(zip(written.views.ids, map(int, written.labels), strict=True)) == dict(
        zip(model.ids_, model.labels_, strict=True)
    )
    record = json.loads(Path("run/run.json").read_text())
    assert record["settings"]["random_state"] == 3
    assert sum(record["view_weights"].values()) == pytest.approx(1)
    assert shell.json(GMC)["out"] == "run-2"


def test_a_run_rereads_its_inputs_from_any_folder(shell, study, tmp_path, monkeypatch):
    shell.json(f"{GMC} --truth truth.csv --drop gene0")
    monkeypatch.chdir("run")
    assert open_run(".").reread().views.shape == (70, 19)
    found = shell.json("evaluate .")
    assert (found["scores"]["acc"], found["graph"]["cut"]) == (1, 0)
    (tmp_path / "rna.csv").write_text("id,a\n000,1\n001,2\n")
    assert "other samples" in shell.error("evaluate .")


def test_settings_reach_the_estimator(shell, study):
    settings = shell.json(f"{GMC} --set n_neighbors=5 --set standardize=false --jobs 1")["settings"]
    assert (settings["n_neighbors"], settings["standardize"], settings["n_jobs"]) == (5, False, 1)
    found = shell.json(
        "cluster rna.csv tags.csv -k 3 --no-report --weight rna=3 --weight tags=1",
        "--kind=rna=continuous",
    )
    assert found["view_weights"] == pytest.approx({"rna": 0.75, "tags": 0.25})
    assert found["kinds"]["rna"] == "continuous"


def test_classify_predict_and_evaluate(shell, study):
    found = shell.json("classify rna.csv tags.csv --labels known.csv --truth truth.csv --no-report")
    assert (found["n_given"], found["n_scored"], found["scores"]["acc"]) == (15, 55, 1)
    assert set(found["sizes"]) == {"-1", "B cell", "+T"}
    assert shell.json("evaluate run --truth truth.csv")["n_scored"] == 55
    shell.json("predict run --view rna=new.csv --out new_labels.csv --false-alarm-rate 0")
    scored = shell.json("evaluate new_labels.csv --truth truth.csv")
    assert (scored["task"], scored["n_scored"], scored["scores"]["acc"]) == ("classify", 20, 1)


def test_predict_matches_views_and_columns_by_name(shell, study):
    shell.json(GMC)
    assert shell.json("predict run new.csv --truth truth.csv")["scores"]["acc"] == 1
    straight = shell("predict run/model.vk new.csv")[1]
    assert pd.read_csv(io.StringIO(straight), dtype=str)["id"].tolist() == list(study.index[70:])
    new = pd.read_csv("new.csv", dtype={"id": str}).set_index("id")
    new.T.to_csv("turned.csv")
    assert shell("predict run turned.csv")[1] == straight
    new.drop(columns="gene4").to_csv("short.csv")
    assert "lacks the model's columns 'gene4'" in shell.error("predict run short.csv")


def test_predict_reads_as_the_run_did(shell):
    stages = ["1", "2b", "3a"] * 20
    rows = [f"s{i};{s};{1 + i % 3},{100 + i};s{s}\n" for i, s in enumerate(stages)]
    Path("all.csv").write_text("id;stage;dose;label\n" + "".join(rows))
    Path("one.csv").write_text("id;stage;dose;label\n" + rows[0])
    shell.json("classify all.csv --decimal , --no-report")
    alone, together = (shell(f"predict run {name}.csv")[1].splitlines() for name in ("one", "all"))
    assert alone[1] == together[1]
    assert alone[1].startswith("s0,s1,")


def test_predict_keeps_free_text_and_declared_types(shell):
    words = ["id label red green blue pink", "cell sample oak elm ash fir"]
    rows = [f"s{i},{words[i % 2]} w{i},{i % 2 + 7},{i % 5}.5\n" for i in range(40)]
    Path("all.csv").write_text("id,review,ward,x\n" + "".join(rows))
    Path("one.csv").write_text("id,review,ward,x\n" + rows[0])
    found = shell.json("cluster all.csv -k 2 --column ward=category --no-report")
    assert list(found["views"]) == ["all", "all:review"]
    assert open_run("run").reread().views.categories[0] == {"ward": ["7", "8"]}
    alone, together = (shell(f"predict run {name}.csv")[1].splitlines() for name in ("one", "all"))
    assert alone == together[:2]


def test_export_writes_the_graph_and_embedding_in_the_labels_order(shell, study):
    shell.json(f"{GMC} --export")
    model = vk.load("run/model.vk")
    graph = scipy.io.mmread("run/viewknit_graph.mtx")
    assert graph.toarray() == pytest.approx(model.graph_.toarray())
    views = vk.read("run/viewknit_embedding.csv").views
    assert views.ids.tolist() == model.ids_.tolist()
    assert views.features[0] == pytest.approx(model.embedding_)


def test_exported_ids_stay_text_in_a_spreadsheet(shell, study):
    table = pd.read_csv("rna.csv")
    ids = ["=1+1", 'say "a,b"', "é;@x", *table["id"][3:]]
    table.assign(id=ids).to_csv("odd.csv", index=False)
    shell.json("cluster odd.csv -k 3 --out run --export --no-report")
    assert pd.read_csv("run/viewknit_embedding.csv")["id"][0] == "'=1+1"
    assert vk.read("run/viewknit_embedding.csv").views.ids.tolist() == ids


def test_samples_without_ids_are_numbered(shell, study):
    pd.read_csv("rna.csv").drop(columns="id").assign(label=study.to_numpy()[:70]).to_csv(
        "bare.csv", index=False
    )
    assert shell.json("cluster bare.csv -k 3 --method gmc --no-report")["scores"]["acc"] == 1
    assert pd.read_csv("run/labels.csv")["row"].tolist() == list(range(70))
    assert shell.json("evaluate run --truth bare.csv:label")["scores"]["acc"] == 1


def test_workers_give_the_same_labels(shell, study):
    pytest.importorskip("distributed")
    pd.read_csv("rna.csv", dtype={"id": str}, na_filter=False).to_parquet("rna.parquet")
    line = "cluster rna.parquet -k 3 --no-report --truth truth.csv --workers 1"
    assert shell.json(line)["scores"]["acc"] == 1


def test_annotate_writes_a_copy_with_the_clusters(shell, study):
    anndata = pytest.importorskip("anndata")
    anndata.AnnData(vk.read("rna.csv").views.features[0]).write_h5ad("cells.h5ad")
    line = "cluster cells.h5ad -k 3 --method gmc --no-report --annotate"
    assert "one of the inputs" in shell.error(f"{line} cells.h5ad --overwrite")
    shell.json(f"{line} copy.h5ad")
    obs, labels = anndata.read_h5ad("copy.h5ad").obs, pd.read_csv("run/labels.csv")["cluster"]
    assert any(obs[name].astype(str).tolist() == labels.astype(str).tolist() for name in obs)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cluster", "name the data"),
        ("cluster absent.csv", "absent.csv: no such file"),
        ("cluster rna.csv -k 500", "500 clusters"),
        ("cluster rna.csv -k 0", "n_clusters must be"),
        ("cluster rna.csv -k many", "many"),
        ("cluster rna.csv --colour", "--colour"),
        ("cluster rna.csv --method gmc", "pass -k"),
        ("cluster rna.csv --method best", "try fused, gmc"),
        ("cluster rna.csv --set depth=2", "has no 'depth'"),
        ("cluster rna.csv --weight rna=heavy", "VIEW=NUMBER"),
        ("cluster --view a=rna.csv --view a=tags.csv", "'a' twice"),
        ("cluster tags.csv new.csv", "no id in common"),
        ("cluster rna.csv --out rna.csv/run", "not a folder"),
        ("cluster rna.csv --annotate out.h5mu", "both must be .h5mu"),
        ("classify rna.csv", "pass --labels"),
        ("classify rna.csv --labels typo", "no such file, column"),
        ("predict . new.csv", "not a run folder"),
        ("predict rna.csv new.csv", "not a viewknit model"),
        ("evaluate known.csv", "pass --truth"),
    ],
)
def test_bad_input_gets_one_message(shell, study, line, message):
    before = set(Path().iterdir())
    assert message in shell.error(line)
    assert set(Path().iterdir()) == before


def test_help_loads_no_heavy_library():
    code = (
        "import sys; from viewknit.cli import main\n"
        "for command in ([], ['cluster'], ['inspect'], ['predict'], ['evaluate']):\n"
        "    assert main([*command, '--help']) == 0\n"
        "assert not {'numpy', 'pandas', 'pyarrow'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stderr == b""


def test_cut_writes_another_level_without_the_inputs_and_predict_agrees(shell, study):
    shell.json("cluster rna.csv tags.csv -k 3 --no-report")
    assert shell.json("predict run rna.csv tags.csv -k 7 --out again.csv")["n_samples"] == 70
    Path("rna.csv").rename("moved.csv")
    assert len(shell.json("cut run -k 7")["sizes"]) == 7
    assert Path("run/labels-k7.csv").read_text().count("\n") == 71
    assert shell.json("evaluate again.csv --truth run/labels-k7.csv")["scores"]["ari"] == 1
    assert "1 to 70 clusters" in shell.error("cut run -k 500")
    assert "is one of the inputs" in shell.error("cut run -k 2 --out run/labels.csv --overwrite")
    shell.json("cluster moved.csv -k 3 --method gmc --no-report --out run --overwrite")
    assert not Path("run/labels-k7.csv").exists()
    assert "no tree" in shell.error("cut run -k 2")


def test_predict_gives_a_strange_sample_no_label_but_says_which_is_nearest(shell, study):
    shell.json("classify rna.csv --labels known.csv --no-report")
    table = pd.read_csv("new.csv", index_col=0)
    table.iloc[0] = table.iloc[0].to_numpy()[::-1]
    table.to_csv("odd.csv")
    assert shell.json("predict run odd.csv --out odd_labels.csv")["n_novel"] >= 1
    found = pd.read_csv("odd_labels.csv", dtype={"label": str, "suggested": str})
    assert found["label"].isna()[0]
    assert found["label"].isna().equals(found["novelty"] > 0.98)
    assert found["suggested"].notna().all()


def test_classify_reports_a_suspect_label(shell, study):
    labels = pd.read_csv("truth.csv", index_col=0, dtype=str, keep_default_na=False)
    right = labels.iloc[10, 0]
    labels.iloc[10, 0] = next(label for label in labels.iloc[:, 0] if label != right)
    labels.to_csv("wrong.csv")
    signs = shell.json("classify rna.csv --labels wrong.csv --no-report")["signs"]
    assert signs[0].startswith("Suspect: 1 of")
    found = pd.read_csv("run/labels.csv", index_col=0, dtype={"suggested": str})
    assert found["suggested"][found["doubt"] > 0.5].to_dict() == {labels.index[10]: right}
