"""Weighing the rules by how they predict labels that they did not see, some of which are wrong.

With p = softmax(Σ wᵣ · scoresᵣ), a given label is y with the chance

    (1 − ε) · p_y + ε · (1 − p_y) / (c − 1)

where ε is the share of wrong labels. So a wrong label costs the fit little, however sure it is.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from viewknit.solvers.fused.known import Known

#: A given label is suspect if its doubt is above this.
SUSPECT = 0.5
# Added to a share before its logarithm is taken, so that the graph has no veto.
LEAST_SHARE = 1e-4
# The scale of a regression's outputs, which lie about 0 to 1, against log-odds.
OUTPUT_SCALE = 5
# The prior's pull on the weights: the graph's towards 1, and the others' towards 0.
PULL = 2
# Before any label is seen, ε is as if this many had been wrong, and so many right.
PRIOR_WRONG, PRIOR_RIGHT = 1, 10
# The weights are fitted on at most so many scores of each rule.
MOST_SCORES = 500_000


class Pool(NamedTuple):
    """A weight for each rule, and the share of given labels that are wrong."""

    weights: list[float]
    noise: float


def pooled(shares: np.ndarray, exponent: float, scores: np.ndarray) -> np.ndarray:
    """p, from the graph's `shares` and the rules' weighted `scores`; zeros where those are."""
    found = softmax(exponent * np.log(shares + LEAST_SHARE) + scores, axis=1)
    return found * shares.any(axis=1, keepdims=True)


def _with_noise(own: np.ndarray, noise: float, n_classes: int) -> np.ndarray:
    return (1 - noise) * own + noise * (1 - own) / (n_classes - 1)


def doubt(held_out: np.ndarray, codes: np.ndarray, noise: float) -> np.ndarray:
    """The chance that each of the `codes` is wrong, from p as it would be without that label."""
    own, c = held_out[np.arange(len(codes)), codes], held_out.shape[1]
    return noise * (1 - own) / (c - 1) / _with_noise(own, noise, c)


def fit_pool(graph: np.ndarray, others: Sequence[np.ndarray], known: Known) -> Pool:
    """From held-out scores in random order: the `graph`'s shares, and regressions' outputs."""
    n, c = min(len(known), MOST_SCORES // graph.shape[1] + 1), graph.shape[1]
    parts = np.log(graph[:n] + LEAST_SHARE), *(OUTPUT_SCALE * other[:n] for other in others)
    scores = np.array(np.broadcast_arrays(*parts), float)
    given, start = (np.arange(n), known.codes[:n]), np.eye(len(scores))[0]
    counts = known.weights[:n]

    def loss(settings: np.ndarray) -> tuple[float, np.ndarray]:
        weights, noise = settings[:-1], float(np.exp(settings[-1]))
        shares = softmax(np.tensordot(weights, scores, 1), axis=1)
        own = shares[given]
        chances = _with_noise(own, noise, c)
        prior = PRIOR_WRONG * np.log(noise) + PRIOR_RIGHT * np.log1p(-noise)
        value = PULL * np.square(weights - start).sum() - counts @ np.log(chances) - prior
        shares[given] -= 1
        shares *= ((1 - noise * c / (c - 1)) * own / chances * counts)[:, None]
        by_weights = np.tensordot(scores, shares, 2) + 2 * PULL * (weights - start)
        by_noise = counts @ ((c * own - 1) / (c - 1) / chances) + PRIOR_RIGHT / (1 - noise)
        return float(value), np.r_[by_weights, noise * by_noise - PRIOR_WRONG]

    bounds = [(0.01, None), *[(0, None)] * len(others), (np.log(1e-6), np.log(0.4))]
    first = np.r_[start, np.log(PRIOR_WRONG / PRIOR_RIGHT)]
    best = minimize(loss, first, jac=True, bounds=bounds, options={"ftol": 1e-6}).x
    weights = [best[0], *(OUTPUT_SCALE * best[1:-1])]
    return Pool([float(weight) for weight in weights], float(np.exp(best[-1])))
