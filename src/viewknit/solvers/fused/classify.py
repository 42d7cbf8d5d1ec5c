"""From a few labels to all: ridge regression on the graph's features, refined and calibrated."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.metrics.pairwise import rbf_kernel

from viewknit.graph.components import reachable
from viewknit.graph.laplacian import transitions
from viewknit.graph.propagation import diffuse
from viewknit.runtime import saved
from viewknit.runtime.progress import announce
from viewknit.runtime.threads import thread_map
from viewknit.solvers.fused.candidates import candidates, memberships, obvious_cut, ranked
from viewknit.solvers.fused.discriminant import Discriminant, fit_discriminant
from viewknit.solvers.fused.graphs import Graphs
from viewknit.solvers.fused.quality import quality
from viewknit.solvers.fused.tables import Placed
from viewknit.views.cells import squared_norms
from viewknit.views.principal import principal_axes

EVIDENCE_ROUNDS = 2
REFINING_ROUNDS = 4
# Turns regression outputs, which lie about 0 to 1, into log-odds.
SHARPNESS = 10
FOLDS = 4
# The better half of the candidate clusterings.
POOL = 18
KERNEL_PIVOTS = 100
# The share of a cluster's edge weight that commonly leaves it.
ORDINARY_LEAK = 0.1


@saved
@dataclass(frozen=True)
class Labelling:
    """Each landmark's class shares, zero where no label reaches, and how to carry them on."""

    shares: np.ndarray
    discriminant: Discriminant
    exponent: float

    def calibrated(self, shares: np.ndarray) -> np.ndarray:
        reached = shares.any(axis=1, keepdims=True)
        return softmax(self.exponent * np.log(shares + 1e-4), axis=1) * reached


def _standardized(features: np.ndarray) -> np.ndarray:
    features = features - features.mean(axis=0)
    return (features / np.sqrt(squared_norms(features).mean() or 1)).astype(np.float32)


def _kernel_features(view: Placed, rng: np.random.Generator) -> np.ndarray:
    """Nyström features of a Gaussian kernel, so that classes need not be linearly apart."""
    rows = np.flatnonzero(view.say > 0)
    pivots = view.points[rng.permutation(rows)[:KERNEL_PIVOTS]]
    values, vectors = np.linalg.eigh(rbf_kernel(pivots.astype(float), gamma=0.5))
    keep = values > 1e-5 * values[-1]
    whitening = (vectors[:, keep] / np.sqrt(values[keep])).astype(np.float32)
    features = np.zeros((len(view.say), keep.sum()), np.float32)
    features[rows] = _standardized(rbf_kernel(view.points[rows], pivots, gamma=0.5) @ whitening)
    return features * np.sqrt(view.say)[:, None]


def _feature_groups(graphs: Graphs, n_classes: int, seed: int) -> list[np.ndarray]:
    """What the candidate clusterings have in common, and each view that matters."""
    count = min(n_classes, len(graphs.embedding))
    obvious = obvious_cut(graphs, count, seed)
    pool = (
        [obvious] if obvious is not None else ranked(candidates(graphs, count, seed), graphs)[:POOL]
    )
    members = memberships(pool)
    axes = principal_axes(members, min(3 * n_classes, n_classes + 40))[1]
    # The cleaner the clusters, the more they are expected to explain before any label is seen.
    leak = quality(graphs.edges, pool[0]).normalized_cut / count
    emphasis = 10.0 if obvious is not None else float(np.clip(ORDINARY_LEAK / (leak + 1e-9), 1, 10))
    clusters = emphasis * _standardized(diffuse(graphs.fused, members @ axes, 1, 1))
    rng = np.random.default_rng(seed)
    return [clusters, *(_kernel_features(graphs.views[v], rng) for v in graphs.by_view)]


def _regress(groups: list[np.ndarray], rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Bayesian ridge regression with one prior variance per group, set by the evidence."""
    owner = np.repeat(np.arange(len(groups)), [group.shape[1] for group in groups])
    known, prior = np.hstack([group[rows] for group in groups]).astype(float), targets.mean(axis=0)
    centre = known.mean(axis=0)
    known -= centre
    gram, pull, c = known.T @ known, known.T @ (targets - prior), targets.shape[1]
    variances, noise = np.full(len(groups), 0.25 / c), 0.2 / c
    for rounds_left in range(EVIDENCE_ROUNDS, -1, -1):
        inverse = np.linalg.inv(gram + np.diag(noise / variances[owner]))
        slopes = inverse @ pull
        if rounds_left:
            used = np.bincount(owner, (inverse * gram).sum(axis=1))
            variances = np.bincount(owner, squared_norms(slopes)) / (c * used + 1e-12) + 1e-9
            misfit = np.square(known @ slopes + prior - targets).sum()
            noise = max(misfit / (c * max(len(rows) - 1 - used.sum(), 0.5)), 0.01 / c)
    parts = (group @ slopes[owner == g].astype(np.float32) for g, group in enumerate(groups))
    return sum(parts, (prior - centre @ slopes).astype(np.float32))


class HeldOut(NamedTuple):
    """The shares that labelled rows get when their own labels are hidden."""

    rows: np.ndarray
    shares: np.ndarray


def classify(
    graphs: Graphs, codes: np.ndarray, n_classes: int, seed: int
) -> tuple[Labelling, HeldOut]:
    """`codes` are the landmarks' known classes, or -1."""
    groups = _feature_groups(graphs, n_classes, seed)
    announce("spreading labels")
    joined, average = graphs.joined, transitions(graphs.fused)

    def spread(rows: np.ndarray) -> tuple[np.ndarray, Discriminant]:
        targets = np.eye(n_classes, dtype=np.float32)[codes[rows]]
        first = softmax(SHARPNESS * _regress(groups, rows, targets), axis=1)
        shares = first.copy()
        for rounds_left in range(REFINING_ROUNDS, -1, -1):
            shares[rows] = targets
            discriminant = fit_discriminant(joined, graphs.gram, shares)
            if rounds_left:
                shares = (first + discriminant.blend(joined, average @ shares)) / 2
        return shares.astype(np.float32), discriminant

    known = np.random.default_rng(seed).permutation(np.flatnonzero(codes >= 0))
    known = known[np.argsort(codes[known], kind="stable")]
    # A class's only label cannot be held out.
    folds = np.where(np.bincount(codes[known])[codes[known]] > 1, np.arange(len(known)) % FOLDS, -1)
    (shares, rule), *trials = thread_map(
        lambda fold: spread(known[folds != fold]), [FOLDS, *range(FOLDS)]
    )
    hidden = [known[folds == fold] for fold in range(FOLDS)]
    guesses = [trial[rows] for (trial, _), rows in zip(trials, hidden, strict=True)]
    held_out = HeldOut(np.concatenate(hidden), np.vstack(guesses))
    shares[~reachable(graphs.fused, known)] = 0
    return Labelling(shares, rule, fit_exponent(held_out.shares, codes[held_out.rows])), held_out


def fit_exponent(shares: np.ndarray, truth: np.ndarray) -> float:
    """The power of the shares that best predicts held-out labels; near 1 if there are few."""
    logs = np.log(shares + 1e-4)

    def loss(log_power: float) -> float:
        fit = log_softmax(np.exp(log_power) * logs, axis=1)[np.arange(len(truth)), truth].sum()
        return float(2 * log_power**2 - fit)

    return (
        float(np.exp(minimize_scalar(loss, bounds=(-2, 2), method="bounded").x))
        if len(truth)
        else 1.0
    )
