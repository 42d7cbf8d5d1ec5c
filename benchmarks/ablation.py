"""The default clustering's accuracy with each of its parts switched off in turn.

    python benchmarks/ablation.py DATA [--seeds 3] [--only "whitening" ...]

DATA holds the public sets as NAME.mat or NAME.npz at any depth. Each figure is a mean over a group
of sets with shuffled rows: ARI for "unequal", and else ACC. The sets of tables come in two halves,
so that a part which helps only one shows. "unequal" thins the classes to sizes of 30 to 1.
"damaged" is four sets, each with three noise views and a second copy of its first view, and with
one view missing in 30% of the samples.
"""

import argparse
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import scipy.sparse as sp

import viewknit as vk
from viewknit.solvers.fused import graphs

GROUPS = {
    "tables A": "3sources NGs BBC HW2sources ALOI MSRC-v1 ORL Reuters-1200",
    "tables B": "WebKB BBCSport 100leaves HW MNIST Wikipedia prokaryotic Scene-15",
    "unequal A": "NGs HW2sources ALOI BBC",
    "unequal B": "BBCSport HW MNIST Scene-15",
    "damaged": "HW2sources MSRC-v1 ORL BBCSport",
    "shapes": "TwoMoon ThreeRing",
}
CUTS = [group for group in GROUPS if group != "damaged"]


def equal_weights(weighing):
    count = len(weighing.views)
    return np.full(count, 1 / count), np.ones((count, count))


def joint_alone(space, joint, *others):
    return graphs.Graphs(joint, joint, graphs.NEIGHBORS)


# What to put in the place of which names in viewknit.solvers.fused, and where that can matter.
ABLATIONS = {
    "nothing": ({}, GROUPS),
    "whitening": ({"sphere._whitened": lambda signal, _: signal / signal.sum()}, GROUPS),
    "keeping row lengths in few dimensions": ({"sphere.SHAPE_DIMENSIONS": 1e-3}, CUTS),
    "view weights": ({"view_weights.Weighing.weights": equal_weights}, GROUPS),
    "predicting absent views": ({"completion.RIDGE": 1e9}, ["damaged"]),
    "the views' own graphs": ({"fusion.fuse_graphs": joint_alone}, GROUPS),
    "the longer smoothing": ({"partition.SMOOTHING": (2,)}, CUTS),
    "cutting finer and merging": ({"partition.SPARE_PIECES": (0,)}, CUTS),
    "merging with regard to size": ({"partition.LEANS": (1.0,)}, CUTS),
    "a power that follows the best level": ({"partition.POWER_SLOPE": 0}, CUTS),
    "dropping heavy cuts": ({"partition.CLEARLY_LIGHTER": 1e9}, CUTS),
    "fewer edges for tiny clusters": ({"survey.NEIGHBOR_SHARE": 1e9}, CUTS[:2]),
    "the consensus": ({"partition.VOTING_CUTS": 1}, CUTS),
    "redrawing borders": ({"partition.BORDER_ROUNDS": 0}, CUTS),
}


def unequal(y, rng):
    """Rows such that the classes' sizes fall evenly, on a log scale, to a thirtieth."""
    shares = rng.permutation(np.geomspace(1, 1 / 30, y.max() + 1))
    return pd.Series(y).groupby(y).cumcount().to_numpy() < (shares * np.bincount(y)).clip(8)[y]


def damaged(views, rng):
    tables = [np.array(t.toarray() if sp.issparse(t) else t, float) for t in views.features]
    lacking = np.where(rng.random(len(views)) < 0.3, rng.integers(len(tables), size=len(views)), -1)
    for position, table in enumerate(tables):
        table[lacking == position] = np.nan
    return vk.Views([*tables, tables[0], *rng.normal(size=(3, len(views), 50))])


def score(group, data, seed):
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(data.views))
    views, y = data.views[rows], pd.factorize(data.labels[rows])[0]
    if group.startswith("unequal"):
        kept = unequal(y, rng)
        views, y = views[kept], y[kept]
    views = damaged(views, rng) if group == "damaged" else views
    found = vk.FusedClustering(y.max() + 1, random_state=seed).fit_predict(views)
    return (vk.metrics.ari if group.startswith("unequal") else vk.metrics.accuracy)(y, found)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+", default=list(ABLATIONS))
    options = parser.parse_args()
    files = {
        path.stem: path for suffix in ("mat", "npz") for path in options.data.rglob(f"*.{suffix}")
    }
    sets = {
        group: [vk.read(files[name]) for name in names.split()] for group, names in GROUPS.items()
    }
    print("| without |", " | ".join(GROUPS), "|\n|" + " --- |" * (len(GROUPS) + 1))
    for name in options.only:
        changes, groups = ABLATIONS[name]
        cells = dict.fromkeys(GROUPS, "")
        with ExitStack() as stack:
            for target, stand_in in changes.items():
                stack.enter_context(patch(f"viewknit.solvers.fused.{target}", stand_in))
            for group in groups:
                found = [
                    score(group, data, seed)
                    for data in sets[group]
                    for seed in range(options.seeds)
                ]
                cells[group] = f"{np.mean(found):.3f}"
        print(f"| {name} |", " | ".join(cells.values()), "|", flush=True)


if __name__ == "__main__":
    main()
