"""Novelty within a classifier's fit: lone samples, and groups that no label belongs to."""

import numpy as np
import scipy.sparse as sp
from scipy.optimize import isotonic_regression
from scipy.special import pdtr

from viewknit.graph.components import indicators, own_share
from viewknit.graph.hierarchy import agglomerate, flow_between, leaves_under
from viewknit.graph.laplacian import transitions
from viewknit.graph.propagation import diffuse
from viewknit.neighbors import build_index, nearest_neighbors
from viewknit.solvers.fused.ordinary import Ordinary, chance
from viewknit.solvers.fused.place import Placement

# Ordinary samples reach so many standard deviations, though a few labelled ones may not show it.
USUAL_REACH = 3
# A group stands apart if the edges that leave it weigh under this share of what chance would give.
MOST_LEAK = 0.6
# Halfway between the trees that favour equal branches, and those that shed stray pieces.
LEAN = 0.5
# A sample lies in about so many branches, and each is a chance of a false alarm.
NESTED = 10
# A class is at home in a branch that gets this share of its labels' edges. Labels that were picked
# for being unsure lie around a class, and not in it.
AT_HOME = 0.2
# A group lacks labels if it has under this share of those due to it: some may be strays or wrong.
STRAY_LABELS = 0.25
# No class counts at over this many times the median rate of labels in a branch. A few strays of a
# class that is thickly labelled say nothing of the rest.
MOST_RATE_RATIO = 4
# A match is clear if the next best is this much further: the ratio test of Lowe (2004).
CLEAR_MATCH = 0.8
# Steps of averaging over neighbours, after which a sample stands for its group.
GROUP_STEPS = 6


def of_lone_samples(ordinary: Ordinary, placement: Placement, given: np.ndarray) -> np.ndarray:
    """Of unlabelled samples further from all others than the `given` ones are.

    All are tested together, so the chances are false discovery rates.
    """
    from scipy.stats import false_discovery_control  # slow to import, on every Dask worker

    scores = ordinary.remoteness(placement.distance, placement.edges)
    tested, novelty = placement.placed & ~given, np.zeros(len(given))
    if tested.any():
        chances = chance(
            scores[tested], np.sort(scores[given & placement.placed]).clip(USUAL_REACH)
        )
        novelty[tested] = 1 - false_discovery_control(chances)
    return novelty


def _propensities(graph: sp.csr_array, codes: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    """Each landmark's chance of having been given a label, over the mean chance.

    Labels that were picked for being unsure lie on the borders, and leave a class's core bare. So
    the chance may fall as more of a landmark's edges stay in its class. For random ones it is flat.
    """
    _, level, sizes = np.unique(own_share(graph, guesses), return_inverse=True, return_counts=True)
    rates = np.bincount(level, codes >= 0) / sizes / np.mean(codes >= 0)
    return isotonic_regression(rates, weights=sizes, increasing=False).x[level]


def _variants(graph: sp.csr_array, embedding: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """A mask of the landmarks whose surroundings are plainly of one known class.

    They lie clearly nearer to it than to any other, and nearer than any other class does. A class
    often stands apart from itself in another batch, where no label may have fallen.
    """
    members = indicators(codes)[:, np.unique(codes[codes >= 0])].T
    points = diffuse(graph, embedding, 1, GROUP_STEPS)
    centres = transitions(sp.csr_array(members)) @ points
    if len(centres) < 2:
        return np.zeros(len(codes), bool)
    nearest, squares = build_index(centres, len(points)).query(points, 2)
    gaps = nearest_neighbors(centres, 1).distances[nearest[:, 0], 0]
    return squares[:, 0] < np.minimum(CLEAR_MATCH**2 * squares[:, 1], gaps)


def _medians(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of `values`, under each row of `weights`."""
    order = np.argsort(values)
    sums = weights[:, order].cumsum(axis=1)
    return values[order][(2 * sums >= sums[:, -1:]).argmax(axis=1)]


def of_unlabelled_groups(
    graph: sp.csr_array,
    embedding: np.ndarray,
    pieces: np.ndarray,
    codes: np.ndarray,
    guesses: np.ndarray,
) -> np.ndarray:
    """Of landmarks in a branch of a tree over `pieces` that lacks labels.

    If the branch were part of the classes that are guessed for it, their labels would have fallen
    there too, by their propensities. It must also stand apart in the `graph`, since labels are
    seldom drawn at random. `codes` are the landmarks' labels, or -1.
    """
    flow = flow_between(graph, pieces)
    branches = leaves_under(agglomerate(flow, lean=LEAN))[:-1]
    volumes = branches @ flow.sum(axis=1)
    leaks = volumes - ((branches @ flow) * branches).sum(axis=1)
    branches = branches[leaks < MOST_LEAK * volumes * (1 - volumes)]
    propensities, by_piece = _propensities(graph, codes, guesses), indicators(pieces).T
    members = (by_piece * propensities) @ indicators(guesses, codes.max() + 1)
    labels = by_piece @ indicators(codes)
    given, within, totals = labels.sum(axis=0), branches @ members, members.sum(axis=0) + 1
    rates = (given / totals).clip(max=MOST_RATE_RATIO * _medians(given / totals, within)[:, None])
    # The mean of a Poisson count that is as likely to be 0 as the binomial one.
    due = -rates * totals * np.log1p(-within / totals)
    found, edges = branches @ labels, transitions(graph) @ indicators(pieces)
    away = branches @ (edges.T @ indicators(codes)) < AT_HOME * given
    due, found = (due * away).sum(axis=1), (found * away).sum(axis=1)
    # Poor guesses can put most of a class where none of it is, so no more is due than elsewhere.
    sizes = branches @ np.bincount(pieces, propensities)
    due = np.minimum(due, sizes * given.sum() / (len(codes) - sizes).clip(1))
    chances, novelty = pdtr(found, due) * NESTED, np.zeros(len(codes))
    for at in np.flatnonzero((found < STRAY_LABELS * due) & (chances < 1)):
        inside = (branches[at, pieces] > 0) & away[at, guesses] & (codes < 0)
        novelty[inside] = novelty[inside].clip(1 - chances[at])
    return novelty * ~_variants(graph, embedding, codes) if novelty.any() else novelty


def by_majority(placement: Placement, novelty: np.ndarray) -> np.ndarray:
    """The landmarks' `novelty`, for each sample that is one or has most of its edges to such."""
    share = placement.edges @ (novelty > 0).astype(np.float32)
    voted = np.where(share > 0.5, (placement.edges @ novelty) / share.clip(0.5), 0).clip(max=1)
    return np.where(placement.twin < 0, voted, novelty[placement.twin])
