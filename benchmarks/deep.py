"""LGCN-FF and SDCN: a whole default fit beside the literal transcription at the paper's settings.

    python benchmarks/deep.py DATA                       # ALOI, BBCsports, acm and usps
    python benchmarks/deep.py DATA MSRC-v1 citeseer
    python benchmarks/deep.py --rows 100000              # time and peak memory on generated rows

DATA is a folder that holds NAME.mat or NAME.npz at any depth. A set with a network goes to SDCN,
and any other to LGCN-FF with 10% of its labels. Rows are shuffled, and imports are not timed.
Exits 1 if a default fit is not 5 (LGCN-FF) or 4 (SDCN) times faster, is less accurate, or takes
over 6 GB.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import viewknit as vk
from viewknit.evaluate.metrics import accuracy

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from benchmarks.measuring import peak_gigabytes, timed
from tests.oracles import lgcnff, sdcn

# The authors choose these for each set; only the transcriptions get them.
LGCNFF_SETTINGS = {
    "ALOI": {"k": 15, "epochs": 180},
    "BBCnews": {"k": 20, "epochs": 300},
    "BBCsports": {"k": 14, "epochs": 170},
    "MNIST": {"k": 12, "epochs": 320},
    "MSRC-v1": {"k": 10, "epochs": 130},
    "Wikipedia": {"k": 20, "epochs": 150},
}
SDCN_SETTINGS = {"acm": {"epochs": 50}, "citeseer": {"epochs": 50, "rate": 1e-4}}
SPEED_UPS = {"LGCNFF": 5, "SDCN": 4}
MOST_GIGABYTES = 6


def tenth_of(y):
    rng, partial = np.random.default_rng(0), np.full(len(y), -1)
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        partial[rng.choice(rows, max(1, round(len(rows) / 10)), replace=False)] = label
    return partial


def score(method, y, labels):
    return accuracy(y, labels) if method == "SDCN" else np.mean((labels == y)[tenth_of(y) < 0])


def default_fit(method, views, y, **settings):
    """The accuracy, the seconds and the epochs."""
    if method == "SDCN":
        settings["n_clusters"] = y.max() + 1
    model = getattr(vk, method)(random_state=0, **settings)
    labels, seconds = timed(model.fit_predict, views, None if method == "SDCN" else tenth_of(y))
    return score(method, y, labels), seconds, model.n_iter_


def literal_fit(method, name, views, y):
    if method == "SDCN":
        arguments = (views.features[0], views.graphs[0], y.max() + 1)
        labels, seconds = timed(sdcn.fit_predict, *arguments, **SDCN_SETTINGS.get(name, {}))
    else:
        settings = LGCNFF_SETTINGS.get(name, {})
        labels, seconds = timed(lgcnff.fit_predict, views.features, tenth_of(y), **settings)
    return score(method, y, labels), seconds


def shuffled(data, seed=0):
    y = np.unique(data.labels, return_inverse=True)[1]
    rows = np.random.default_rng(seed).permutation(len(y))
    return data.views[rows], y[rows]


def load_libraries(device):
    for method in SPEED_UPS:
        default_fit(method, *shuffled(vk.datasets.large(200)), max_epochs=1, device=device)


def compare(folder, name, device, n_orders):
    paths = [path for suffix in ("npz", "mat") for path in folder.rglob(f"{name}.{suffix}")]
    if not paths:
        sys.exit(f"there is no {name}.npz or {name}.mat under {folder}")
    data, runs = vk.read(paths[0]), []
    method = "SDCN" if data.views.graphs else "LGCNFF"
    for order in range(n_orders):
        views, y = shuffled(data, order)
        runs.append(
            default_fit(method, views, y, device=device) + literal_fit(method, name, views, y)
        )
    ours, fast, epochs, theirs, slow = np.mean(runs, axis=0)
    print(
        f"{method:<7}{name:<11}default {fast:6.1f} s, {epochs:3.0f} epochs, accuracy {ours:.3f};  "
        f"literal {slow:6.1f} s, accuracy {theirs:.3f};  {slow / fast:.0f} times faster",
        flush=True,
    )
    return slow / fast >= SPEED_UPS[method] and ours >= theirs


def at_scale(method, n, batch_size, device):
    load_libraries(device)
    views, y = shuffled(vk.datasets.large(n))
    found, seconds, epochs = default_fit(method, views, y, batch_size=batch_size, device=device)
    gigabytes = peak_gigabytes()
    print(
        f"{method:<7}{n:>9,} rows, batch_size={batch_size}: {seconds:6.1f} s, {epochs:3} epochs, "
        f"accuracy {found:.3f}, peak {gigabytes:.2f} GB",
        flush=True,
    )
    return gigabytes <= MOST_GIGABYTES


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("names", nargs="*", default=["ALOI", "BBCsports", "acm", "usps"])
    parser.add_argument("--orders", type=int, default=1, help="shuffles, and so sets of labels")
    parser.add_argument("--rows", nargs="+", type=int, default=[])
    parser.add_argument("--batch-sizes", nargs="+", type=int, default=["auto"], help="for --rows")
    parser.add_argument("--device", default="cpu", help="of the default fits")
    options = parser.parse_args()
    if not options.data and not options.rows:
        parser.error("give a data folder, or --rows")
    held = []
    if options.data:
        load_libraries(options.device)
        held += [
            compare(options.data, name, options.device, options.orders) for name in options.names
        ]
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        held += [
            fresh.submit(at_scale, method, n, size, options.device).result()
            for method in SPEED_UPS
            for n in options.rows
            for size in options.batch_sizes
        ]
    sys.exit(not all(held))


if __name__ == "__main__":
    main()
