"""Cuts into regions, by a Gaussian mixture with one covariance.

Averaging over positions makes nearby samples alike whatever they hold, so a neighbour graph shows
patches of averaged noise. A mixture goes by the regions' means, and learns to discount the
gradients that run through all of them.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from viewknit.graph.components import indicators
from viewknit.runtime.threads import thread_map
from viewknit.solvers.fused.partition import reassigned
from viewknit.solvers.kmeans import kmeans_starts
from viewknit.views.blocks import spaced_rows

# The likeliest mixture may lie behind one start in ten. So many take a few steps, and the best few
# go on (Biernacki, Celeux and Govaert, 2003).
STARTS, FINALISTS = 40, 4
TRIAL_STEPS, EM_STEPS = 5, 15
# On the covariance, as a share of its mean variance. More would hide how the scales differ.
RIDGE = 0.01
# A level's score needs only a rough fit, on some of the landmarks.
SCORED_ROWS = 2000
SCORED_STARTS = 2
LOOK_AHEAD = 3
# Gains along faint axes, where averaged noise forms patches, must not add regions.
SCORED_RIDGE = 0.25


def mixture_cut(points: np.ndarray, n_clusters: int, seed: int) -> np.ndarray:
    """The likeliest cut into exactly `n_clusters`."""
    return _mixture(points, n_clusters, seed, STARTS, RIDGE)[1]


def mixture_scores(points: np.ndarray, counts: Sequence[float], seed: int) -> list[float]:
    """For each of the rising `counts`, the gain in mean log-likelihood over one region, over √k.

    Gradients and borders make every further region a gain, and the samples are far from
    independent, so no information criterion stops. The root asks for gains that keep up with the
    earlier ones. Counts beyond `LOOK_AHEAD` times the best so far score 0.
    """
    points = spaced_rows(points, SCORED_ROWS)
    alone = _mixture(points, 1, seed, 1, SCORED_RIDGE)[0]
    scores = np.zeros(len(counts))
    for at, count in enumerate(map(int, counts)):
        if count <= LOOK_AHEAD * counts[int(scores.argmax())]:
            cost = _mixture(points, count, seed, SCORED_STARTS, SCORED_RIDGE)[0]
            scores[at] = max(0, alone - cost) / np.sqrt(count)
    return scores.tolist()


def _mixture(
    points: np.ndarray, n_clusters: int, seed: int, starts: int, ridge: float
) -> tuple[float, np.ndarray]:
    """The cost and the labels."""

    def fitted(steps: int, labels: np.ndarray) -> tuple[float, np.ndarray]:
        shares = indicators(labels).T.toarray()
        for _ in range(steps):
            cost, shares = _step(points, gram, shares, ridge)
        return cost, reassigned(shares.T, labels)

    gram = (points.T @ points).astype(float)
    pool = kmeans_starts(points, n_clusters, seed, starts, TRIAL_STEPS)
    for steps in (TRIAL_STEPS, EM_STEPS):
        found = sorted(thread_map(partial(fitted, steps), pool), key=lambda pair: pair[0])
        pool = [labels for _, labels in found[:FINALISTS]]
    return found[0]


def _step(
    points: np.ndarray, gram: np.ndarray, shares: np.ndarray, ridge: float
) -> tuple[float, np.ndarray]:
    """One step of EM from `shares`, with a row for each group: the cost and the next shares."""
    n, sizes = len(points), shares.sum(axis=1, dtype=float) + 1e-9
    means = shares @ points / sizes[:, None]
    within = (gram - (means.T * sizes) @ means) / n
    within += (ridge * within.diagonal().mean() + 1e-6 * gram.trace() / n + 1e-30) * np.eye(
        len(gram)
    )
    slopes = np.linalg.solve(within, means.T).T
    intercepts = np.log(sizes / n) - (means * slopes).sum(axis=1) / 2
    logs = slopes.astype(np.float32) @ points.T + intercepts.astype(np.float32)[:, None]
    top = logs.max(axis=0)
    totals = (shares := np.exp(logs - top)).sum(axis=0)
    spread = np.linalg.slogdet(within)[1] + np.linalg.solve(within, gram).trace() / n
    return spread / 2 - np.mean(top + np.log(totals), dtype=float), shares / totals
