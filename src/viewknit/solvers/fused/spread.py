"""Spreading labels over the landmarks: ridge regression on the graph's features, then refined.

It draws on the unlabelled samples, and so does most of the work where labels are few.
"""

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax
from sklearn.metrics.pairwise import rbf_kernel

from viewknit.graph.components import indicators, reachable
from viewknit.graph.hierarchy import flow_between
from viewknit.graph.laplacian import transitions
from viewknit.graph.propagation import diffuse
from viewknit.runtime.progress import announce
from viewknit.solvers.fused.discriminant import fit_discriminant
from viewknit.solvers.fused.fusion import Fusion
from viewknit.solvers.fused.known import Known
from viewknit.solvers.fused.learners import KERNEL_DECAY, whitening
from viewknit.solvers.fused.partition import conductances
from viewknit.solvers.fused.survey import Survey
from viewknit.solvers.fused.tables import Coordinates
from viewknit.solvers.fused.view_weights import NEGLIGIBLE
from viewknit.solvers.fused.vote import Vote
from viewknit.views.matrices import squared_norms
from viewknit.views.principal import principal_axes

EVIDENCE_ROUNDS = 2
REFINING_ROUNDS = 4
# Turns regression outputs, which lie about 0 to 1, into log-odds.
SHARPNESS = 10
# The better half of the candidate clusterings.
POOL = 18
KERNEL_PIVOTS = 100
# The share of a cluster's edge weight that commonly leaves it.
ORDINARY_LEAK = 0.1


def _standardized(features: np.ndarray) -> np.ndarray:
    features = features - features.mean(axis=0)
    return (features / np.sqrt(squared_norms(features).mean() or 1)).astype(np.float32)


def _kernel_features(view: Coordinates, rng: np.random.Generator) -> np.ndarray:
    """Nyström features of a Gaussian kernel, so that classes need not be linearly apart."""
    rows = np.flatnonzero(view.present)
    pivots = view.points[rng.permutation(rows)[:KERNEL_PIVOTS]]
    kernel = rbf_kernel(view.points[rows], pivots, gamma=KERNEL_DECAY)
    features = np.zeros((len(view.reliability), len(pivots)), np.float32)
    features[rows] = _standardized(kernel @ whitening(pivots, KERNEL_DECAY))
    return features * np.sqrt(view.reliability)[:, None]


def feature_groups(fusion: Fusion, survey: Survey, n_classes: int, seed: int) -> list[np.ndarray]:
    """What the best cuts of the graph have in common, and each view that matters."""
    graph, views = fusion.graphs.fused, fusion.views
    count = min(n_classes, graph.shape[0])
    pool = survey.cuts(count)[:POOL]
    members = indicators(np.arange(len(pool)) * count + np.array(pool).T)
    axes = principal_axes(members, min(3 * n_classes, n_classes + 40))[1]
    # The cleaner the clusters, the more they are expected to explain before any label is seen.
    leak = conductances(flow_between(fusion.graphs.joint, pool[0])).mean()
    emphasis = float(np.clip(ORDINARY_LEAK / (leak + 1e-9), 1, 10))
    clusters = emphasis * _standardized(diffuse(graph, members @ axes, 1, 1))
    rng, shares = np.random.default_rng(seed), fusion.landmarks.space.shares(views).max(axis=0)
    needed = np.flatnonzero(shares >= min(NEGLIGIBLE, 1 / len(views)))
    return [clusters, *(_kernel_features(views[v], rng) for v in needed)]


def _regress(groups: list[np.ndarray], known: Known) -> np.ndarray:
    """Bayesian ridge regression with one prior variance per group, set by the evidence."""
    owner = np.repeat(np.arange(len(groups)), [group.shape[1] for group in groups])
    centre, features = known.centred(np.hstack([g[known.rows] for g in groups]).astype(float))
    prior, targets = known.centred(known.targets)
    gram, pull, c = features.T @ features, features.T @ targets, known.n_classes
    variances, noise = np.full(len(groups), 0.25 / c), 0.2 / c
    for rounds_left in range(EVIDENCE_ROUNDS, -1, -1):
        inverse = np.linalg.inv(gram + np.diag(noise / variances[owner]))
        slopes = inverse @ pull
        if rounds_left:
            used = np.bincount(owner, (inverse * gram).sum(axis=1))
            variances = np.bincount(owner, squared_norms(slopes)) / (c * used + 1e-12) + 1e-9
            misfit = np.square(features @ slopes - targets).sum()
            noise = max(misfit / (c * max(known.weights.sum() - 1 - used.sum(), 0.5)), 0.01 / c)
    parts = (group @ slopes[owner == g].astype(np.float32) for g, group in enumerate(groups))
    return sum(parts, (prior - centre @ slopes).astype(np.float32))


def spread_labels(
    graph: sp.csr_array, groups: list[np.ndarray], joined: np.ndarray, known: Known
) -> tuple[Vote, np.ndarray]:
    """The vote, and the shares that the `known` landmarks get with their labels hidden."""
    announce("spreading labels")
    average, gram = transitions(graph), (joined.T @ joined).astype(float)

    def spread(seen: Known) -> Vote:
        rows, targets = seen.rows, seen.targets
        first = softmax(SHARPNESS * _regress(groups, seen), axis=1)
        shares = first.copy()
        for rounds_left in range(REFINING_ROUNDS, -1, -1):
            shares[rows] = targets
            discriminant = fit_discriminant(joined, shares, gram)
            if rounds_left:
                shares = (first + discriminant.blend(joined, average @ shares)) / 2
        return Vote(shares.astype(np.float32), discriminant, wide=True)

    vote, guesses = known.cross_fit(spread, lambda vote, rows: vote.shares[rows])
    vote.shares[~reachable(graph, known.rows)] = 0
    return vote, guesses
