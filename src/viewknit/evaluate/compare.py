"""Any methods, on any data sets, over several seeds."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np

from viewknit.estimators.registry import DEFAULT, Task, find_method
from viewknit.estimators.settings import check, number, optional, whole
from viewknit.evaluate.comparison import Comparison, Run
from viewknit.evaluate.entries import Entry, entries
from viewknit.evaluate.journal import Journal, recall, record
from viewknit.evaluate.metrics import ari, classification_scores, scores
from viewknit.evaluate.problems import Problem, gather, split
from viewknit.evaluate.stability import resample
from viewknit.evaluate.worker import Outcome, Worker
from viewknit.runtime import InputError
from viewknit.runtime.progress import announce


def compare(
    data: Any,
    methods: Any = None,
    *,
    labels: Any = None,
    n_clusters: int | None = None,
    shares: float | Sequence[float] | None = None,
    seeds: int | Iterable[int] = 3,
    stability: bool | None = None,
    time_limit: float | None = 600.0,
    resume: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
) -> Comparison:
    """Run each method on each data set with each seed, on shuffled rows, and score it.

    Parameters
    ----------
    data : Dataset, Views, file or (views, labels); or a list or dict of those
    methods : list, or dict by row name, optional
        Names, estimators, functions or `vk.Entry`. By default, every method for the task.
    labels : array, Series or dict, optional
        True labels for a single data set, with None, NaN or -1 where unknown. Without any,
        methods are judged by their stability and their agreement.
    n_clusters : int, optional
        By default the number of classes or, without labels, the default method's choice.
    shares : float or list of float, optional
        Compare classifiers, which see these shares of each class and are scored on the rest.
    seeds : int or list of int
        How many seeds, or which.
    stability : bool, optional
        Follow each clustering with a refit on a resample, and report how well the two agree. By
        default, only for a data set without labels.
    time_limit : float or None
        Seconds for one fit. A method that passes it, or fails, gets a marked cell.
    resume : path, optional
        A folder for finished runs. Those found there are not repeated.
    n_jobs : int, optional
        Threads for each fit. Fits run one at a time, so that their times compare.

    Returns
    -------
    Comparison
        Print it for the tables; `summary` and `runs` are the same as data frames.

    Raises
    ------
    InputError
        If the data, a name or a setting cannot be used. A fit that fails raises nothing.

    References
    ----------
    Demšar, JMLR 2006, for the ranks over data sets.

    Examples
    --------
    >>> import viewknit as vk
    >>> result = vk.compare(vk.datasets.three_rings(), ["gmc", "mkc"], seeds=2)
    >>> (result.summary.set_index("method")["acc"] > 0.9).to_dict()
    {'GMC': True, 'MKC': False}
    """
    task: Task = "cluster" if shares is None else "classify"
    seeds, levels = _seeds(seeds), _shares(shares)
    check("n_clusters", n_clusters, optional(whole()))
    check("time_limit", time_limit, optional(number(0.001)))
    if stability and task == "classify":
        raise InputError("stability is about clusters, so it cannot go with shares of labels")
    problems = gather(data, labels)
    rows = [entries(methods, task, problem.views) for problem in problems]
    counts = [_cluster_count(problem, n_clusters, task) for problem in problems]
    journal, runs = Journal(resume), []
    total = sum(map(len, rows)) * len(levels)
    with Worker(time_limit, n_jobs) as worker:
        cells = (
            (problem, count, *cell)
            for problem, count, named in zip(problems, counts, rows, strict=True)
            for cell in product(levels, named)
        )
        for done, (problem, count, share, row) in enumerate(cells):
            announce("comparing", done, total)
            refits = problem.truth is None if stability is None else stability
            for seed in seeds:
                y = _known_labels(problem, share, seed)
                fit = partial(_fit, worker, journal, problem, row.entry, count, share, y, seed)
                outcome = fit(resampled=False)
                found = _score(problem, y, outcome)
                if refits and (labels := outcome.labels) is not None:
                    if (refit := fit(resampled=True)).labels is None:
                        outcome = replace(outcome, note=f"on a resample, {refit.note}")
                    else:
                        drawn = np.sort(resample(len(problem.views), seed))
                        found["stability"] = ari(labels[drawn], refit.labels)
                runs.append(
                    Run(problem.name, share, row.name, seed, outcome, found, row.family, row.view)
                )
                # A mean over the seeds that happened to work would flatter the method.
                if outcome.status != "ok":
                    break
    announce("comparing", total, total)
    return Comparison(runs)


def _fit(
    worker: Worker,
    journal: Journal,
    problem: Problem,
    entry: Entry,
    count: int | None,
    share: float | None,
    y: np.ndarray | None,
    seed: int,
    resampled: bool,
) -> Outcome:
    """From the journal, if it is there."""
    path = journal.path(problem, entry, count, share, seed, resampled)
    if not (outcome := recall(path, worker.time_limit)):
        record(path, outcome := worker.run(problem, entry, count, y, seed, resampled))
    return outcome


def _seeds(seeds: Any) -> list[int]:
    if not isinstance(seeds, Iterable):
        check("seeds", seeds, whole())
        return list(range(seeds))
    chosen = list(dict.fromkeys(seeds))
    if not chosen or not all(isinstance(s, Integral) and 0 <= int(s) < 2**32 for s in chosen):
        raise InputError(f"seeds must be a count, or whole numbers from 0 to 2³² − 1, not {chosen}")
    return list(map(int, chosen))


def _shares(shares: Any) -> list[float | None]:
    if shares is None:
        return [None]
    chosen = list(dict.fromkeys(map(float, np.atleast_1d(shares))))
    if not chosen or not all(0 < share < 1 for share in chosen):
        raise InputError(f"shares of labels lie between 0 and 1, such as 0.1, not {chosen}")
    return [*chosen]


def _cluster_count(problem: Problem, asked: int | None, task: Task) -> int | None:
    truth = problem.truth
    if task == "classify":
        if truth is None:
            raise InputError(f"{problem.name} has no labels, and classifiers need some")
        if np.bincount(truth[truth >= 0]).max() < 2:
            raise InputError(f"{problem.name} has one sample per class, so none is left to score")
        return None
    if asked and asked > len(problem.views):
        raise InputError(f"{problem.name} has {len(problem.views)} samples for {asked} clusters")
    if asked or truth is not None:
        return int(asked or np.max(truth) + 1)  # type: ignore[arg-type]
    chooser = find_method(DEFAULT, task).estimator(n_clusters=None, random_state=0)
    count = int(chooser.fit_predict(problem.views).max() + 1)
    warnings.warn(
        f"{problem.name} has no labels, so every method is asked for the {count} clusters "
        f"that {type(chooser).__name__} finds",
        stacklevel=3,
    )
    return count


def _known_labels(problem: Problem, share: float | None, seed: int) -> np.ndarray | None:
    if share is None or problem.truth is None:
        return None
    return np.where(split(problem.truth, share, seed), problem.truth, -1)


def _score(problem: Problem, y: np.ndarray | None, outcome: Outcome) -> dict[str, float]:
    if problem.truth is None or outcome.labels is None:
        return {}
    rows = problem.truth >= 0 if y is None else (problem.truth >= 0) & (y < 0)
    measure = scores if y is None else classification_scores
    return measure(problem.truth[rows], outcome.labels[rows])
