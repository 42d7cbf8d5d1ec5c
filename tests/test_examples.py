"""Runs the code blocks of the manual's pages, and checks what their text claims.

`python -m tests.test_examples` draws the pages' pictures again; it needs VIEWKNIT_TEST_DATA.
"""

import contextlib
import os
import re
import shlex
import tempfile
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pandas as pd
import pytest
from PIL import Image

import viewknit as vk
from viewknit.cli import main

DOCS = Path(__file__).parents[1] / "docs"

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


def run(page):
    """Runs a page's blocks in order, and returns its variables. It must draw all its pictures."""
    matplotlib.use("agg")
    names, text = {}, (DOCS / page).read_text("utf-8")
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", text, re.M | re.S):
        if language == "python":
            exec(compile(code, page, "exec"), names)
        elif page.startswith("examples"):
            for line in code.splitlines():
                program, *arguments = shlex.split(line)
                assert (program, main(arguments)) == ("viewknit", 0), line
    plt.close("all")
    assert set(re.findall(r"\(([\w-]+\.png)\)", text)) == {
        path.name for path in Path().glob("*.png")
    }
    return names


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_cells():
    pytest.importorskip("scanpy")
    names = run("examples/cells.md")
    assert names["mixing"].loc["before", "mixing"] > 0.95
    assert names["technical"].loc["channel", "q"] > 0.05 > names["technical"].loc["n_counts", "q"]
    assert {"CD3D", "CD79A", "FCER1A"} <= set(names["markers"]["feature"])
    truth = names["types"][names["later"]]
    written = pd.read_csv("query.csv", index_col=0)["label"]
    for found in (pd.Series(names["answer"].transduction, truth.index), written):
        assert found[truth == "CD19+ B"].isna().mean() > 0.5
        assert (found == truth)[truth != "CD19+ B"].mean() > 0.75


def test_patients():
    pytest.importorskip("lifelines")
    names = run("examples/patients.md")
    assert vk.tables.splits(vk.load("whole/model.vk")).loc[:4, "support"].max() < 1.3
    assert names["test"].loc[0, "p"] < 1e-3
    assert names["others"].loc["horTh", "q"] > 0.05
    effects = names["markers"].pivot(index="cluster", columns="feature", values="effect")
    few, many, low = (
        effects["pnodes"].idxmin(),
        effects["pnodes"].idxmax(),
        effects["estrec"].idxmin(),
    )
    assert len({few, many, low}) == 3
    curves = vk.tables.survival(names["model"], names["trial"]["time"], names["trial"]["cens"])
    assert curves.query("time < 1500").groupby("cluster")["survival"].last().idxmax() == few
    assert len(pd.read_csv("placed.csv")) == 5


def test_stock():
    pytest.importorskip("plotnine")
    names = run("examples/stock.md")
    assert names["support"].max() < 2
    assert names["priced"].loc["price", "effect"] > 0.3


def test_papers(data_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("VIEWKNIT_MIRROR", str(data_folder / "layouts"))
    monkeypatch.setenv("VIEWKNIT_DATA", str(tmp_path))
    names = run("examples/papers.md")
    assert names["scores"].loc[0, "samples"] == 2708 - 70
    words, both, more = (names[f"{n}scores"].loc[0, "acc"] for n in ("words_", "", "better_"))
    assert words < both < more


def test_the_report_page():
    run("report.md")
    assert "Of 1 known column, 1 differs" in Path("report.html").read_text("utf-8")


def test_the_pictures_are_small():
    assert max(path.stat().st_size for path in DOCS.rglob("*.png")) < 40_000


if __name__ == "__main__":
    matplotlib.rcParams.update({"savefig.dpi": 80, "savefig.bbox": "tight"})
    # A cache that holds the file already, so that nothing is downloaded.
    os.environ["VIEWKNIT_DATA"] = str(Path(os.environ["VIEWKNIT_TEST_DATA"], "layouts").resolve())
    os.environ["VIEWKNIT_MIRROR"] = os.environ["VIEWKNIT_DATA"]
    for page in (DOCS / "report.md", *DOCS.glob("examples/*.md")):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            run(page.relative_to(DOCS).as_posix())
            for path in Path().glob("*.png"):
                Image.open(path).convert("RGB").quantize(128).save(
                    page.parent / path, optimize=True
                )
