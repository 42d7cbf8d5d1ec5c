"""What `cluster` and `classify` share: read, fit, write the run folder, print."""

import platform
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from viewknit import __version__
from viewknit.cli import evidence, output
from viewknit.cli.options import OUTPUT, Inputs, Json, Machines, Overwrite, Texts, option
from viewknit.cli.settings import Settings
from viewknit.estimators.registry import Task, find_method
from viewknit.io import run
from viewknit.runtime import InputError, replacing, require
from viewknit.runtime.progress import announce

if TYPE_CHECKING:
    from viewknit.io.readers.read import Dataset

_LIBRARIES = ("numpy", "scipy", "sklearn", "pandas", "pyarrow", "torch", "dask")


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Outputs:
    out: Annotated[Path | None, option("The run folder. Default: run, run-2, ...", OUTPUT)] = None
    overwrite: Overwrite = False
    excel: Annotated[bool, option("Also write labels.xlsx.", OUTPUT, show_default=False)] = False
    export: Annotated[
        bool, option("Also write the graph and embedding, for R.", OUTPUT, show_default=False)
    ] = False
    report: Annotated[bool, option("Write report.html.", OUTPUT, negative="--no-report")] = True
    annotate: Annotated[
        Path | None, option("Write a copy of the .h5mu or .h5ad input with the results.", OUTPUT)
    ] = None
    json: Json = False


@dataclass(frozen=True)
class Job:
    task: Task
    files: Texts
    inputs: Inputs
    settings: Settings
    machines: Machines
    outputs: Outputs
    labels: str | None
    truth: str | None = None
    k: int | None = None
    stability: bool = False

    def run(self) -> None:
        arguments = self.inputs.arguments(self.files, self.labels, self.truth)
        folder, cells = self._check_outputs()
        seconds: dict[str, float] = {}
        with self.machines.working() as lazy:
            model = self.settings.estimator(self.task, self.machines, self.k)
            from viewknit.io.checksums import checksums

            with _timed(seconds, "read"):
                data = self.inputs.read(self.files, self.labels, self.truth, lazy=lazy)
            self._check_data(data, folder)
            with _timed(seconds, "fit"):
                announce("fitting")
                model.fit(data.views, data.labels if self.task == "classify" else None)
            table, summary = self._results(model, data)
            if self.stability:
                with _timed(seconds, "stability"):
                    summary["stability"] = evidence.stability(model, data.views)
            with run.writing_run(self.outputs.out, self.outputs.overwrite) as place:
                scratch = place.scratch
                record = summary | {
                    "command": output.command_line.get(sys.argv),
                    "cwd": str(Path.cwd()),
                    "inputs": arguments,
                    "checksums": checksums(data),
                    "settings": model.get_params(),
                    "versions": _versions(),
                    "seconds": seconds,
                }
                with _timed(seconds, "write"):
                    self._write(scratch, model, data, table)
                    if self.outputs.report:
                        _report(scratch, folder, record, model, data)
                with replacing(scratch / run.RECORD) as path:
                    path.write_text(output.as_json(record))
            if place.folder != folder and self.outputs.out:
                output.print_message(
                    f"warning: another run took {folder} meanwhile; see {place.folder}"
                )
            folder = place.folder
            if cells and self.outputs.annotate:
                _annotate(cells, self.outputs.annotate, model)
        if self.outputs.json:
            output.print_json(record | {"out": folder})
        else:
            _print(summary, folder)

    def _check_outputs(self) -> tuple[Path, Path | None]:
        """The run folder, and the file to annotate."""
        folder, target = self.outputs.out or run.free_folder(), self.outputs.annotate
        if folder.suffix.lower() in (".csv", ".tsv", ".xlsx") and not folder.is_dir():
            raise InputError(f"--out names a folder, which will hold {run.LABELS}; not {folder}")
        paths = self.inputs.paths(self.files, self.labels, self.truth)
        run.check_folder(folder, self.outputs.overwrite, paths)
        if target is None:
            return folder, None
        fitting = [path for path in paths if path.suffix.lower() == target.suffix.lower()]
        if target.suffix.lower() not in (".h5mu", ".h5ad") or not fitting:
            raise InputError(
                f"--annotate {target} copies an input, so both must be .h5mu or both .h5ad"
            )
        run.check_output(target, self.outputs.overwrite, paths)
        require("mudata", "singlecell")
        return folder, fitting[0]

    def _check_data(self, data: "Dataset", folder: Path) -> None:
        from viewknit.io.write import check_table_path

        if self.outputs.excel:
            check_table_path(folder / run.WORKBOOK, len(data.views))
        if self.task == "classify" and data.labels is None:
            raise InputError(
                "classify needs some known labels: pass --labels with a file or a column"
                + (f", such as {', '.join(data.fields[:8])}" if data.fields else "")
            )

    def _results(self, model: Any, data: "Dataset") -> tuple[dict[str, Any], dict[str, Any]]:
        """The columns of labels.csv, and a summary."""
        import pandas as pd

        from viewknit.cli import results

        views, clustering = data.views, self.task == "cluster"
        result = model.result()
        table = results.label_columns(result)
        found, given = table[results.ANSWER[self.task]], result.given
        summary = {
            "task": self.task,
            "method": find_method(self.settings.method, self.task).name,
            "n_samples": len(views),
            "views": dict(zip(views.names, views.present.sum(axis=0), strict=True)),
            "sizes": results.sizes(found),
            "n_unlabelled": int(pd.isna(found).sum()),
            "notes": [*data.notes, *(result.notes or ())],
        }
        if clustering:
            summary["n_clusters"] = len(summary["sizes"])  # type: ignore[arg-type]
        else:
            summary |= {"n_given": int(table[results.GIVEN].sum()), "signs": results.signs(result)}
        if result.view_weights is not None:
            summary["view_weights"] = dict(zip(views.names, result.view_weights, strict=False))
        if result.kinds:
            summary["kinds"] = result.kinds
        summary |= evidence.summary(result, data)
        truth = data.labels if clustering else data.truth
        if truth is not None:
            try:
                summary |= results.score(self.task, truth, found, given)
            except InputError as error:  # the fit is worth keeping without its scores
                output.print_message(f"warning: {error}")
        return table, summary

    def _write(self, folder: Path, model: Any, data: "Dataset", table: dict[str, Any]) -> None:
        from viewknit.io.model import save
        from viewknit.io.write import write_table

        announce("writing the run")
        for name in (run.LABELS, run.WORKBOOK)[: 1 + self.outputs.excel]:
            write_table(folder / name, table)
        save(model, folder / run.MODEL)
        if self.outputs.export:
            _export(folder, model.result(full_graph=True), table)


def _report(
    scratch: Path, folder: Path, record: dict[str, Any], model: Any, data: "Dataset"
) -> None:
    from viewknit.cli.report import write_page

    announce("writing the report")
    try:
        write_page(scratch / run.REPORT, folder, folder, record, model, data)
    except (ValueError, MemoryError) as error:  # a picture is not worth a finished fit
        output.print_message(f"warning: the run has no report: {error}")


@contextmanager
def _timed(seconds: dict[str, float], stage: str) -> Iterator[None]:
    start = perf_counter()
    yield
    seconds[stage] = round(perf_counter() - start, 3)


def _versions() -> dict[str, str]:
    used = {name: str(sys.modules[name].__version__) for name in _LIBRARIES if name in sys.modules}
    return {"viewknit": __version__, "python": platform.python_version()} | used


def _export(folder: Path, result: Any, table: dict[str, Any]) -> None:
    """The graph and the embedding, with their rows in the order of the labels."""
    import scipy.io

    from viewknit.io.write import write_matrix

    if result.graph is None or result.embedding is None:
        output.print_message(
            "warning: --export writes the graph and the embedding, but this method lacks one"
        )
    if result.graph is not None:
        scipy.io.mmwrite(folder / run.GRAPH, result.graph, symmetry="general")
    if result.embedding is not None:
        heading, ids = next(iter(table.items()))
        axes = {f"viewknit_{at + 1}": axis for at, axis in enumerate(result.embedding.T)}
        write_matrix(folder / run.EMBEDDING, heading, ids, axes)


def _annotate(source: Path, target: Path, model: Any) -> None:
    from viewknit.io.annotate import annotate

    announce(f"writing {target.name}")
    with warnings.catch_warnings(), replacing(target) as scratch:
        # The single-cell libraries warn of their own future on every read and write.
        warnings.filterwarnings("ignore", module="anndata|mudata")
        if target.suffix.lower() == ".h5mu":
            cells = require("mudata", "singlecell").read_h5mu(source)
        else:
            cells = require("anndata", "singlecell").read_h5ad(source)
        annotate(cells, model)
        # If the file holds such strings, whoever reads it can read them.
        with require("anndata", "singlecell").settings.override(allow_write_nullable_strings=True):
            cells.write(scratch)


def _print(summary: dict[str, Any], folder: Path) -> None:
    from viewknit.cli.results import ANSWER, print_scored, print_sizes

    groups = "clusters" if summary["task"] == "cluster" else "classes"
    output.show(
        f"{summary['n_samples']:,} samples in {len(summary['sizes'])} {groups} "
        f"(method {summary['method']})\n"
    )
    print_sizes(ANSWER[summary["task"]], summary["sizes"])
    columns = {"samples": "views", "kind": "kinds", "weight": "view_weights"}
    shown = {heading: summary[key] for heading, key in columns.items() if key in summary}
    output.show()
    rows = ([name, *(column.get(name) for column in shown.values())] for name in summary["views"])
    output.print_table(["view", *shown], rows)
    evidence.show(summary)
    for line in summary.get("signs", ()):
        output.show(f"\n{line}")
    print_scored(summary)
    output.show(f"\nLabels are in {output.printable(folder / run.LABELS)}")
