"""How often each sign of trust is wrong, and whether picked labels beat random ones.

    python benchmarks/trust.py DATA_FOLDER new small groups uneven wrong picks

Each figure is a mean over the seeds. A seed shuffles the rows, draws the labels and picks the class
to hide.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import viewknit as vk
from viewknit.estimators.labels import rows_to_label
from viewknit.solvers.fused.pooling import SUSPECT

SETS = [
    *("HW2sources", "MNIST", "ALOI", "MSRC-v1", "Scene-15", "Wikipedia"),
    *("BBC", "BBCSport", "NGs", "prokaryotic", "cora", "acm"),
]
ROUNDS = 5


def fit(views, y, known, seed):
    return vk.FusedClassifier(random_state=seed).fit(views, np.where(known, y, -1))


def drawn(y, rng, share=0.0, least=1):
    """A mask over this share of each class."""
    known = np.zeros(len(y), bool)
    for label in np.unique(y):
        rows = rng.permutation(np.flatnonzero(y == label))
        known[rows[: max(least, round(share * len(rows)))]] = True
    return known


def new(views, y, rng, seed):
    """A third of the rows are new. Training lacks one class."""
    hidden, later = y == rng.choice(np.unique(y)), np.arange(len(y)) % 3 == 0
    old = np.flatnonzero(~later & ~hidden)
    model = fit(views[old], y[old], True, seed)
    ordinary = model.assess(views[np.flatnonzero(later & ~hidden)]).novel
    mixed = model.assess(views[np.flatnonzero(later)]).novel
    return {
        "false alarms": ordinary.mean(),
        "false alarms beside a new class": mixed[~hidden[later]].mean(),
        "new class flagged": mixed[hidden[later]].mean(),
    }


def small(views, y, rng, seed):
    """False alarms among all other rows, after training on so few."""
    found = {}
    for size in (size for size in (30, 100, 300) if 2 * size <= len(y)):
        later = np.flatnonzero((np.arange(len(y)) >= size) & np.isin(y, y[:size]))
        found[size] = fit(views[:size], y[:size], True, seed).assess(views[later]).novel.mean()
    return found


def groups(views, y, rng, seed):
    """A tenth of the rows have labels: in all classes, or in all but one."""
    hidden, known = y == rng.choice(np.unique(y)), drawn(y, rng, 0.1)
    lacking = fit(views, y, known & ~hidden, seed).transduction_ == -1
    return {
        "false alarms": np.mean(fit(views, y, known, seed).transduction_[~known] == -1),
        "false alarms beside a class": lacking[~known & ~hidden].mean(),
        "class flagged": lacking[hidden].mean(),
    }


def uneven(views, y, rng, seed):
    """Accuracy on the same rows, from five labels a class, and with 70% of one class as well."""
    few = drawn(y, rng, least=5)
    many = few | (y == rng.choice(y)) & (rng.random(len(y)) < 0.7)
    return {
        name: np.mean((fit(views, y, known, seed).transduction_ == y)[~many])
        for name, known in {"five each": few, "one in plenty": many}.items()
    }


def wrong(views, y, rng, seed):
    """Three rows in ten have labels, and a tenth of those are changed at random."""
    known, count = drawn(y, rng, 0.3), y.max() + 1
    changed = known & (rng.random(len(y)) < 0.1)
    given = (y + changed * rng.integers(1, count, len(y))) % count
    clean, noisy = fit(views, y, known, seed), fit(views, given, known, seed)
    suspect = noisy.doubt_ > SUSPECT
    return {
        "accuracy": np.mean((clean.transduction_ == y)[~known]),
        "confidence": clean.confidence_[~known].mean(),
        "suspect if none changed": np.mean(clean.doubt_[known] > SUSPECT),
        "accuracy after": np.mean((noisy.transduction_ == y)[~known]),
        "changed found": suspect[changed].mean(),
        "suspects that were changed": changed[suspect].mean() if suspect.any() else np.nan,
    }


def picks(views, y, rng, seed):
    """From two labels a class, five rounds of two more a class. Picked rows count as right."""
    first, batch, found = drawn(y, rng, least=2), 2 * (y.max() + 1), {}
    fusion = vk.FusedGraph(random_state=seed).fit(views)
    start = fit(fusion, y, first, seed)
    ways = {
        "least sure": lambda model: np.argsort(model.confidence_ + model.given_)[:batch],
        "picked": lambda model: rows_to_label(model.result(), batch),
    }
    known = first.copy()
    known[rng.permutation(np.flatnonzero(~first))[: ROUNDS * batch]] = True
    found["random"] = np.mean(fit(fusion, y, known, seed).transduction_ == y)
    for name, choose in ways.items():
        known, model = first.copy(), start
        for _ in range(ROUNDS):
            known[choose(model)] = True
            model = fit(fusion, y, known, seed)
        found[name] = np.mean(model.transduction_ == y)
    return found


def main():
    experiments = {work.__name__: work for work in (new, small, groups, uneven, wrong, picks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("experiments", nargs="+", choices=experiments)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for work in map(experiments.get, options.experiments):
        means = {}
        for name in options.sets:
            files = [*options.data.rglob(f"{name}.npz"), *options.data.rglob(f"{name}.mat")]
            data, trials = vk.read(files[0]), []
            y = np.unique(data.labels, return_inverse=True)[1]
            for seed in range(options.seeds):
                rng = np.random.default_rng(seed)
                order = rng.permutation(len(y))
                trials.append(work(data.views[order], y[order], rng, seed))
            means[name] = pd.DataFrame(trials).mean()
        table = pd.DataFrame(means).T
        table.loc["mean"] = table.mean()
        print(f"{work.__doc__}\n\n{table.round(3).to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
