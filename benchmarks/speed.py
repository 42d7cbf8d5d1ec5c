"""Time, peak memory and accuracy of every method, through each interface, beside the peers.

    python benchmarks/speed.py --real HW.mat                  # everything
    python benchmarks/speed.py --only dense-10000 cli,dask    # lines that hold one of each word

Each line runs in a fresh process, and memory is that process's peak during the fit, input included.
`predict` places all the rows again, and measures their novelty. Library and peer runs first warm up
on 300 rows, and those under a second give the median of several. The time that Numba spends
compiling a peer is taken out of its fit. A peer that is not installed is reported as failed, and
so is a "gpu" line without a GPU.

Command-line runs count everything, from start-up and reading to the report. Dask runs are command
lines with two local workers, and their memory is the coordinator's. The tasks cut, graph, stability
and report follow a fit and are timed alone, but on the command line graph and stability are options
of the fit, and include it.
"""

import argparse
import json
import subprocess
import sys
import warnings
from pathlib import Path

import viewknit as vk
from viewknit.estimators.registry import METHODS

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from benchmarks.inputs import load
from benchmarks.interfaces import INTERFACES, TASKS

EVERY = [method.class_name for method in METHODS]
DEFAULT = ["FusedClustering"]
DEFAULTS = [*DEFAULT, "FusedClassifier"]
SCALING = [*DEFAULTS, "GMC"]
MAIN = [*SCALING, "LGCNFF", "SDCN"]
WITH_TASKS = [*DEFAULT, *TASKS]
# `cut` and `report` have no use for workers.
ON_WORKERS = [*DEFAULT, "choose-k", "graph", "stability"]
PLAN = {
    "dense-200": {"library": [*MAIN, *TASKS], "cli": WITH_TASKS, "peer": ["spectral"]},
    "dense-500": {"library": DEFAULT, "peer": ["spectral"]},
    "dense-2000": {
        "library": [*EVERY, *TASKS],
        "cli": [*MAIN, *TASKS],
        "peer": ["kmeans", "spectral"],
    },
    "real": {
        "library": [*DEFAULT, "GMC", "SNF", "WNN", "Leiden"],
        "oracle": ["GMC"],
        "peer": ["spectral", "coreg", "snf", "wnn", "leiden"],
    },
    "dense-10000": {"library": MAIN, "cli": DEFAULT, "peer": ["spectral", "wnn"]},
    "dense-100000": {
        "library": [*MAIN, *TASKS],
        "gpu": MAIN,
        "cli": WITH_TASKS,
        "dask": ON_WORKERS,
        "peer": ["spectral", "wnn"],
    },
    "dense-1000000": {
        "library": [*SCALING, *TASKS],
        "gpu": [*SCALING, "graph"],
        "cli": [*DEFAULTS, *TASKS],
        "dask": [*ON_WORKERS, *SCALING[1:]],
        "peer": ["kmeans"],
    },
    "dense-10000000": {"library": DEFAULT, "gpu": DEFAULTS},
    **{
        f"{kind}-{n}": dict.fromkeys(["library", "cli", "dask"][: 2 + (n > 2000)], DEFAULT)
        for kind in ("batches", "mosaic", "text", "tissue")
        for n in (200, 2000, 100_000, 1_000_000)
    },
    "many-10000": {"library": [*DEFAULTS, "choose-k"], "peer": ["spectral"]},
    "many-1000000": {"library": [*DEFAULT, "choose-k"], "cli": DEFAULT, "dask": DEFAULT},
    "noisy-500": {"library": DEFAULT, "peer": ["spectral"]},
    "noisy-2000": {"library": DEFAULT, "peer": ["spectral"]},
    "noisy-10000": {"library": DEFAULTS, "peer": ["spectral"]},
    "noisy-100000": {"library": DEFAULTS, "peer": ["spectral"]},
    "noisy-1000000": {"library": DEFAULTS, "peer": ["kmeans"]},
    "crescents-1000000": {"library": SCALING, "peer": ["kmeans"]},
    "sparse-2000": {"library": MAIN, "cli": DEFAULT, "peer": ["spectral"]},
    "sparse-100000": {"library": [*DEFAULTS, "choose-k"], "cli": DEFAULT, "peer": ["spectral"]},
    "network-2000": {"library": MAIN, "cli": DEFAULT, "peer": ["spectral"]},
    "network-100000": {"library": [*DEFAULTS, "SDCN"], "cli": DEFAULT},
    "network-1000000": {"library": DEFAULT},
}
COLUMNS = {
    "fit": "fit, s",
    "predict": "predict, s",
    "compile": "compile, s",
    "peak": "peak, GB",
    "acc": "ACC",
}


def measure(source, interface, name, real):
    warnings.simplefilter("ignore")
    data = load(source, real)
    labels, figures = INTERFACES[interface](name, data)
    print(json.dumps(figures | {"acc": vk.metrics.accuracy(data.y, labels)}))


def cells(job, real):
    command = [sys.executable, __file__, "--real", real or "", "--measure", *job]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    if ran.returncode:
        return [f"failed ({ran.returncode}): {''.join(ran.stderr.splitlines()[-1:])}"]
    found = json.loads(ran.stdout.splitlines()[-1])
    return ["" if found.get(name) is None else f"{found[name]:.3f}" for name in COLUMNS]


def print_line(job, figures):
    print("{:<18}{:<8}{:<19}".format(*job) + "".join(f"{c:>11}" for c in figures), flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--real", help="a labelled file, for the lines named 'real'")
    parser.add_argument("--only", nargs="+", default=[], type=lambda text: set(text.split(",")))
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        measure(*options.measure, options.real)
        return
    print_line(("input", "through", "method"), COLUMNS.values())
    jobs = [(data, way, name) for data, ways in PLAN.items() for way in ways for name in ways[way]]
    for job in jobs:
        if all(words & set(job) for words in options.only) and (options.real or job[0] != "real"):
            print_line(job, cells(job, options.real))


if __name__ == "__main__":
    main()
