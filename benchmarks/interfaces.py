"""The ways to run one method or task on one input. Each gives the labels and what it measured."""

import subprocess
import sys
import tempfile
from functools import partial

import numpy as np
import pandas as pd

import viewknit as vk
from benchmarks.measuring import peak_gigabytes, timed
from viewknit.estimators.registry import METHODS

WARM_UP_ROWS = 300
# A quick run is repeated for this long, and the median is given.
REPEAT_SECONDS = 1


def _report(model, views):
    with tempfile.TemporaryDirectory() as folder:
        vk.write_report(f"{folder}/report.html", model, views)


# What may follow a default fit.
STEPS = {
    "cut": lambda model, views: model.cut(50),
    "graph": lambda model, views: model.graph_,
    "stability": vk.tables.stability,
    "report": _report,
}
# On the command line, a step is a command on the run, or else an option that the fit is timed with.
COMMANDS = {"cut": ["-k", "50"], "report": []}
OPTIONS = {"graph": ["--export"], "stability": ["--stability"]}
TASKS = ["choose-k", *STEPS]


def few_labels(y):
    """A tenth of the labels, up to 1,000."""
    return np.where(np.arange(len(y)) < min(1000, len(y) // 10), y, -1)


def repeated(work, *arguments):
    found, seconds = timed(work, *arguments)
    more = [timed(work, *arguments)[1] for _ in range(int(REPEAT_SECONDS / seconds))]
    return found, float(np.median([seconds, *more]))


def through_library(name, data, device="cpu"):
    def fit(views, y):
        model = getattr(vk, "FusedClustering" if name in TASKS else name)(random_state=0)
        if "device" in model.get_params():
            model.set_params(device=device)
        if "n_clusters" not in model.get_params():
            return model.fit(views, few_labels(y))
        return model.set_params(n_clusters=None if name == "choose-k" else y.max() + 1).fit(views)

    rows = slice(WARM_UP_ROWS + 3 * data.y.max())
    fit(data.views()[rows], data.y[rows])
    model, seconds = repeated(lambda: fit(data.views(), data.y))
    labels = model.labels_ if hasattr(model, "labels_") else model.transduction_
    if name in STEPS:
        return labels, {"fit": timed(STEPS[name], model, data.views())[1], "peak": peak_gigabytes()}
    figures = {"fit": seconds, "peak": peak_gigabytes()}
    return labels, figures | {"predict": timed(model.predict, data.views())[1]}


def through_peer(name, data):
    from numba.core.event import install_timer

    from benchmarks.peers import PEERS, prepared

    def fit(rows):
        tables = [prepared(table[rows]) for table in data.tables.values()]
        return PEERS[name](tables, int(data.y.max()) + 1)

    def less_compiling(clock, rows):
        compiling = []
        with install_timer("numba:compile", compiling.append):
            labels, seconds = clock(fit, rows)
        return labels, seconds - sum(compiling), sum(compiling)

    *_, first = less_compiling(timed, slice(WARM_UP_ROWS))
    labels, seconds, second = less_compiling(repeated, slice(None))
    return labels, {"fit": seconds, "compile": first + second or None, "peak": peak_gigabytes()}


def through_oracle(name, data):
    from tests.oracles.gmc import gmc

    (labels, *_), seconds = timed(gmc, list(data.tables.values()), data.y.max() + 1)
    return labels, {"fit": seconds, "peak": peak_gigabytes()}


def command(*arguments):
    """The seconds and the peak memory of one command, start-up included."""
    program = "from viewknit.cli import main; assert not main()\n"
    program += "print(open('/proc/self/status').read())"
    printed, seconds = timed(subprocess.check_output, [sys.executable, "-c", program, *arguments])
    return {"fit": seconds, "peak": peak_gigabytes(printed.decode())}


def through_command(name, data, machines=()):
    kind = "FusedClustering" if name in TASKS else name
    method = next(method for method in METHODS if method.class_name == kind)
    with tempfile.TemporaryDirectory() as folder:
        files, ids = data.written(folder)
        run, known = f"{folder}/run", f"{folder}/known.csv"
        pd.Series(data.y, ids, name="label")[few_labels(data.y) >= 0].to_csv(known)
        given = ["-k", str(data.y.max() + 1)] if method.task == "cluster" else ["--labels", known]
        options = [] if name == "choose-k" else [*given, *OPTIONS.get(name, ())]
        options += ["--method", method.name, "--out", run, *machines]
        figures = command(method.task, *files, *options)
        if name in COMMANDS:
            figures = command(name, run, *COMMANDS[name])
        elif name not in TASKS:
            new = ["--out", f"{folder}/new.csv", *machines]
            figures["predict"] = command("predict", run, *files, *new)["fit"]
        return pd.read_csv(f"{run}/labels.csv").iloc[:, 1].fillna(-1), figures


INTERFACES = {
    "library": through_library,
    "gpu": partial(through_library, device="cuda"),
    "cli": through_command,
    "dask": partial(through_command, machines=["--workers", "2"]),
    "peer": through_peer,
    "oracle": through_oracle,
}
