"""The defaults' accuracy with each of their parts switched off in turn.

    python benchmarks/ablation.py DATA [--seeds 3] [--only "one graph" ...]

DATA holds the public sets as NAME.mat or NAME.npz at any depth. Each figure is a mean ACC over a
group of sets, with shuffled rows. "damaged" is four sets, each with three noise views and a
second copy of its first view, and with one view missing in 30% of the samples. "one view"
trains the classifier on two thirds of a set, and predicts the rest from their first view alone.
"""

import argparse
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import scipy.sparse as sp

import viewknit as vk

GROUPS = {
    "tables": "3sources WebKB NGs BBCSport BBC 100leaves HW2sources HW ALOI MNIST MSRC-v1 "
    "Wikipedia ORL prokaryotic Reuters-1200 Scene-15",
    "damaged": "HW2sources MSRC-v1 ORL BBCSport",
    "networks": "acm citeseer cora",
    "shapes": "TwoMoon ThreeRing",
    "10% labels": "ALOI BBCnews BBCsports MNIST MSRC-v1 Wikipedia",
    "one view": "100leaves HW2sources NGs BBCSport ALOI",
}
CLUSTERS, LABELS = list(GROUPS)[:4], ["10% labels"]


def equal_weights(views, *_):
    return np.full(len(views), 1 / len(views)), np.ones((len(views), len(views)))


# What to put in the place of which names in viewknit.solvers.fused, and where that can matter.
ABLATIONS = {
    "nothing": ({}, list(GROUPS)),
    "kinds of table": ({"tables.detect_kind": lambda _: "continuous"}, ["tables"]),
    "whitening": ({"sphere._whitened": lambda signal, _: signal / signal.sum()}, CLUSTERS),
    "care for shapes": ({"sphere.SHAPE_DIMENSIONS": 1e-3}, ["shapes"]),
    "view weights": ({"space.weigh_views": equal_weights}, CLUSTERS[:2]),
    "weights per sample": ({"graphs.sample_weights": lambda shares, *_: shares}, CLUSTERS[:2]),
    "predicting absent views": (
        {"space._completed": lambda views, _: views},
        ["damaged", "one view"],
    ),
    "smoothing along networks": ({"networks.REACH": 0}, ["networks"]),
    "the views' own graphs": ({"graphs.Graphs.mixed": property(lambda g: g.joint)}, CLUSTERS),
    "all but one spectral cut": (
        {"partition.ranked": lambda pool, _: [pool[len(pool) // 6]]},
        CLUSTERS,
    ),
    "the consensus": ({"partition.voters": lambda pool: pool[:1]}, CLUSTERS[:3]),
    "refining borders": ({"partition.REFINING_ROUNDS": 0}, CLUSTERS[:3]),
    "clusters as features": (
        {"classify.memberships": lambda pool: np.ones((len(pool[0]), 1))},
        LABELS,
    ),
    "weighing by the labels": ({"classify.EVIDENCE_ROUNDS": 0}, LABELS),
    "refining labels": ({"classify.REFINING_ROUNDS": 0}, LABELS),
}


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
    if group == "one view":
        tables, old = dict(zip(views.names, views.features, strict=True)), 2 * len(y) // 3
        model = vk.FusedClassifier(random_state=seed).fit(vk.Views(tables)[:old], y[:old])
        return np.mean(model.predict({views.names[0]: views.features[0][old:]}) == y[old:])
    if group in LABELS:
        known = pd.Series(y).groupby(y).cumcount() < (np.bincount(y) / 10).round().clip(1)[y]
        found = vk.FusedClassifier(random_state=seed).fit_predict(views, np.where(known, y, -1))
        return np.mean((found == y)[~known])
    views = damaged(views, rng) if group == "damaged" else views
    found = vk.FusedClustering(y.max() + 1, random_state=seed).fit_predict(views)
    return vk.metrics.accuracy(y, found)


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
