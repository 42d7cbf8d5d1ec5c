import contextlib
import io
import shlex
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import viewknit as vk
from tests.samples import blobs, few_labels
from viewknit.cli import main
from viewknit.report.page.markers import FEWEST_SAMPLES

Keys = pytest.importorskip("selenium.webdriver").Keys
MARKUP = '=</script><b class="user">&lt;%{x}$a$'
OVERPRINTED = """
const boxes = (picture) => [...picture.querySelectorAll("text")]
  .filter((text) => text.textContent).map((text) => text.getBoundingClientRect());
const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
  && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
const names = scene().names.map(({x, y, half, size}) =>
  ({left: x - half, right: x + half, top: y - size / 2, bottom: y + size / 2}));
return [names, ...[...document.querySelectorAll("svg")].map(boxes)]
  .filter((all) => all.some((a, at) => all.slice(at + 1).some((b) => meet(a, b)))).length;
"""


class Page:
    def __init__(self, browser):
        self.browser, self.run = browser, browser.execute_script

    def open(self, path, width=1200):
        size = {"width": width, "height": 844, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.browser.get(Path(path).absolute().as_uri())
        self.wait("document.body.matches('.drawn')")
        assert self.run("return performance.getEntriesByType('resource')") == []

    def wait(self, condition):
        self.browser.execute_async_script(f"setInterval(() => ({condition}) && arguments[0](), 10)")

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.run(script, selector)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def press(self, selector, *keys):
        self.find(selector).send_keys(*keys or [Keys.ENTER])

    def type(self, selector, text):
        self.press(selector, Keys.CONTROL, "a", Keys.NULL, text, Keys.ENTER)

    def colour_by(self, name):
        self.browser.find_elements("css selector", "#coloring option")[
            self.texts("#coloring option").index(name)
        ].click()

    def download(self, selector):
        """The name and text of the file that a button gives."""
        self.run(
            "URL.createObjectURL = (blob) => (window.blob = blob, 'blob:');"
            "HTMLAnchorElement.prototype.click = function () { window.file = this.download }"
        )
        self.press(selector)
        return self.run("return blob.text().then((text) => [file, text])")

    def table(self, name):
        text = self.download(f'[data-name="{name}"] [aria-label$=CSV]')[1]
        return pd.read_csv(io.StringIO(text), index_col=0)


@pytest.fixture
def page(browser):
    yield Page(browser)
    assert browser.get_log("browser") == []


@pytest.fixture(scope="module")
def three(study, tmp_path_factory):
    model, views, truth = study
    path, age = tmp_path_factory.mktemp("three") / "r.html", np.arange(150.0)
    more = {"color": {"age": age}, "against": {"age": age}, "survival": (age, age % 2)}
    vk.write_report(path, model, views, truth, **more)
    return path


@pytest.fixture(scope="module")
def hundred(tmp_path_factory):
    data = vk.datasets.large(1500, n_classes=100, n_views=2)
    path = tmp_path_factory.mktemp("hundred") / "r.html"
    model = vk.FusedClustering(100, random_state=0).fit(data.views)
    vk.write_report(path, model, data.views, data.labels)
    return path, model


def test_every_level_is_numbered_as_cut_numbers_it(page, study, three):
    page.open(three)
    rows = pd.Index(study[1].ids).get_indexer(page.run("return data.samples.ids"))
    levels = page.run(
        "return range(data.tree.leaves).map((k) => data.samples.leaves.map(levelAt(k + 1).codeOf))"
    )
    assert levels == [study[0].cut(k + 1)[rows].tolist() for k in range(len(study[0].linkage_) + 1)]


def test_the_level_control_changes_the_map_and_every_table(page, study, three):
    model, views, truth = study
    page.open(three)
    page.type("#level", "5")
    assert page.texts("#key span") == list("01234")
    assert page.table("sizes k5")["samples"].tolist() == np.bincount(model.cut(5)).tolist()
    np.testing.assert_allclose(
        page.table("Views by cluster k5"), vk.tables.contributions(model, k=5), atol=1e-3
    )
    confusion = vk.tables.confusion(model, truth, k=5).T
    np.testing.assert_array_equal(page.table("Confusion matrix k5")[confusion.columns], confusion)
    assert (
        page.table("scores k5")["ARI"].item() == vk.tables.scores(model, truth, k=5)["ari"].item()
    )
    for at, (against, name) in enumerate(
        {"rest": "markers k5", "sibling": "markers against sibling k5"}.items()
    ):
        page.press(f"#against-{at}")
        expected = vk.tables.features(model, views, against=against, k=5).sort_values(
            "cluster", kind="stable"
        )
        # The page gives no means of a handful of samples.
        expected = expected[np.bincount(model.cut(5))[expected["cluster"]] >= FEWEST_SAMPLES]
        assert page.table(name)["feature"].tolist() == expected["feature"].tolist()
        np.testing.assert_allclose(page.table(name)["effect"], expected["effect"], 1e-4)
    dot = page.table("dot plot rna k5").iloc[0]
    values = views.features[0][model.cut(5) == 0, views.columns[0].index(dot["feature"])]
    assert dot["mean"] == pytest.approx(values.mean(), abs=0.01)
    assert page.find('[data-name="survival k5"] svg').is_displayed()
    for k in (1, len(model.linkage_) + 1):
        page.type("#level", str(k))
        assert page.texts("pre") == [f"labels = model.cut({k})"]


def test_zoom_names_and_colours_survive_a_change_of_colour_and_back(page, three):
    page.open(three)
    colours = "return scene().dots.map((dot) => dot.fill)"
    by_cluster = page.run(colours)
    page.colour_by("truth")
    assert page.run(colours) == by_cluster
    page.type("#search", "cluster 1")
    page.press("canvas", "+")
    page.type("#search", "cluster 1")
    before = page.run("return [camera, scene().names]")
    page.colour_by("age")
    assert page.run("return [camera, scene().names]") == before
    assert (before[0]["zoom"], before[1][0]["text"]) == (2, "1")
    page.browser.get("about:blank")
    page.browser.back()
    page.wait("document.body.matches('.drawn')")
    assert page.texts("#coloring option:checked") == [page.run("return coloring.name")] == ["age"]


def test_search_finds_samples_clusters_and_features(page, hundred):
    path, model = hundred
    page.open(path)
    page.type("#search", "row 1234")
    assert page.texts("#chosen")[0].startswith(f"row 1234 · cluster {model.labels_[1234]} ·")
    page.type("#search", "cluster 87")
    assert page.run("return scene().dots.filter((dot) => dot.opacity > 0.5).length") == np.sum(
        model.labels_ == 87
    )
    assert page.texts("[data-part=sizes] .picked button") == ["87"]
    page.type("#search", "column 3")
    assert page.texts("#coloring option:checked") == ["column 3"]
    page.type("#search", "nothing like it")
    assert page.texts("#found")[0].startswith("Nothing matches")


def test_it_reads_on_a_phone(page, three, hundred):
    for path in (three, hundred[0]):
        page.open(path, 390)
        assert page.run("return document.documentElement.scrollWidth <= innerWidth")
        assert page.run(OVERPRINTED) == 0
        assert page.run("return getComputedStyle(canvas).touchAction") == "pan-y"
        assert page.run(
            "return [...document.querySelectorAll('.scroll')]"
            ".every((box) => box.scrollHeight <= box.clientHeight + 1)"
        )
    page.run("canvas.scrollIntoView({block: 'center'}); window.from = scrollY")
    wheel = {"type": "mouseWheel", "x": 200, "y": 420, "deltaX": 0, "deltaY": 200}
    page.browser.execute_cdp_cmd("Input.dispatchMouseEvent", wheel)
    page.wait("scrollY > from")


def test_every_figure_downloads_and_has_its_numbers_in_reach_of_the_keyboard(page, study, three):
    page.open(three)
    files = dict(page.download(f"#map-tools [aria-label$={kind}]") for kind in ("SVG", "CSV"))
    for name in page.run(
        "return [...document.querySelectorAll('[data-name]')].map((e) => e.dataset.name)"
    ):
        figure = f'[data-name="{name}"]'
        files |= [page.download(f"{figure} [aria-label$=CSV]")]
        if page.texts(f"{figure} svg"):
            files |= [page.download(f"{figure} [aria-label$=SVG]")]
            page.press(f"{figure} summary")
        page.wait(f"document.querySelector('{figure} .scroll[tabindex] td')")
    assert {
        "viewknit-map-by-cluster-k3.svg",
        "viewknit-tree-k3.svg",
        "viewknit-markers-k3.csv",
    } < set(files)
    for name, text in files.items():
        assert len(
            ElementTree.fromstring(text) if name.endswith("svg") else pd.read_csv(io.StringIO(text))
        )
    shown = pd.read_csv(io.StringIO(files["viewknit-map-k3.csv"]), index_col=0)
    assert shown["cluster"][study[1].ids].tolist() == study[0].labels_.tolist()
    assert files["viewknit-map-by-cluster-k3.svg"].count("<circle") == 150 + 3


def test_a_classifier_s_page(page, typed, tmp_path):
    model, views, truth = typed
    vk.write_report(tmp_path / "r.html", model, views, truth)
    page.open(tmp_path / "r.html", 390)
    assert not page.find("#levels").is_displayed()
    assert page.run("return scene().dots.filter((dot) => dot.stroke).length") == model.given_.sum()
    assert len(page.table("Novel samples")) == page.table("Confusion matrix").loc["(none)"].sum()
    page.press('[data-name="Suspect labels"] td button')
    assert "label T (given)" in page.texts("#chosen")[0]


def test_positions_and_curves(page, tmp_path):
    (table, _), y = blobs(90)
    views = vk.Views([table], positions=np.c_[y + np.arange(90) / 90, np.arange(90) % 7 / 7])
    vk.write_report(tmp_path / "r.html", vk.FusedClustering(3).fit(views), views)
    page.open(tmp_path / "r.html")
    assert page.texts("#places option") == ["positions", "neighbours"]
    shown = pd.read_csv(io.StringIO(page.download("#map-tools [aria-label$=CSV]")[1]))
    assert np.corrcoef(shown["x"], views.positions[shown["row"], 0])[0, 1] > 0.999
    model = vk.GMC(3).fit([table])
    vk.write_report(tmp_path / "gmc.html", model, [table])
    page.open(tmp_path / "gmc.html")
    assert page.table("Convergence").columns.tolist() == list(model.history_)


def test_every_command_runs_when_pasted(page, tmp_path, monkeypatch):
    (home := tmp_path / "it's #1; here").mkdir()
    monkeypatch.chdir(home)
    tables, y = blobs(90)
    pd.DataFrame(tables[0]).add_prefix("x").assign(label=y).to_csv("a.csv", index=False)
    assert main(["cluster", "a.csv", "--out", "first", "--overwrite"]) == 0
    page.open("first/report.html")
    page.type("#level", "41")
    commands = page.texts("pre")
    assert len(commands) == 3
    for command in commands:
        words, folder = shlex.split(command), tmp_path
        if words[0] == "cd":
            (_, folder, _), words = words[:3], words[3:]
        with contextlib.chdir(folder):
            assert (words[0], main(words[1:])) == ("viewknit", 0)
    assert pd.read_csv("first/labels-k41.csv")["cluster"].nunique() == 41
    assert Path("run/labels.csv").read_bytes() == Path("first/labels.csv").read_bytes()


@pytest.mark.filterwarnings("ignore:.*samples have no")
def test_users_text_stays_text(page, tmp_path):
    (table, _), y = blobs(60)
    table[-1] = np.nan
    names = np.array([f"{MARKUP}{i}" for i in range(60)], object)
    views = vk.Views(
        {MARKUP: pd.DataFrame(table, names, names[:12])}, batch=names[np.arange(60) % 2]
    )
    model = vk.FusedClassifier(random_state=0).fit(
        views, np.where(few_labels(y) < 0, None, names[y])
    )
    command, known = ["viewknit", "classify", MARKUP], {MARKUP: names[y]}
    vk.write_report(
        tmp_path / "r.html", model, views, names[y], command, color=known, against=known
    )
    page.open(tmp_path / "r.html", 390)
    page.type("#search", f"{MARKUP}33")
    page.colour_by(MARKUP)
    assert page.texts(".user") == []
    assert page.run("return document.documentElement.scrollWidth <= innerWidth")
    assert page.texts("pre") == [f"viewknit classify '{MARKUP}'"]
    assert page.texts("#key span")[:3] == names[:3].tolist()
    assert page.texts("#chosen")[0].startswith(f"id {MARKUP}33 · label {MARKUP}")
    assert page.table("sizes").index.tolist() == [f"'{name}" for name in names[:3]]
    drawing = ElementTree.fromstring(page.download("#map-tools [aria-label$=SVG]")[1])
    assert MARKUP in list(drawing.itertext())
