"""How unlike the training samples new ones are, from 0 to 1: alone, and as groups.

Novelty is 1 less the chance that an ordinary sample would look as unusual.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from viewknit.neighbors import Neighbors, build_index, nearest_neighbors
from viewknit.runtime.threads import thread_count
from viewknit.solvers.fused.ordinary import Ordinary, chance, sizes_of
from viewknit.solvers.fused.place import SAME_POINT, Block, Landmarks, Placement, Reader
from viewknit.solvers.fused.space import Space
from viewknit.solvers.landmarks import VOTERS, voting_edges
from viewknit.views.matrices import squared_norms, unit_rows

# Groups are sought among at most so many new samples; the others follow their nearest.
GROUP_ROWS = 10_000
# New samples within this share of the landmarks' squared spacing are replicates.
REPLICATE_SPACING = 0.2
# If under the first share are such, they may be one tight new type. Else they are thinned until
# under the second are.
MOST_REPLICATES, FEW_REPLICATES = 0.5, 0.05
# Added to a group's own scatter, of the embedding's total of 1. In few dimensions the scatter is
# tiny, and any trace of a batch would stand out against it.
LEAST_SCATTER = 0.3
# The excess of a group's shift, over its scatter, in which its chance falls e times.
ORDINARY_SHIFT = 0.012
# All new samples are shifted a little, by chance or by what is left of a batch. Twice the lower
# quartile is ordinary, up to this shift.
MOST_COMMON_SHIFT = 0.15
# A group with no way back to other new samples must be this many times as far out.
ONE_WAY = 2
# A sample with this share of the views' weight lacks none that matters.
WHOLE = 0.95
# A corrected batch may be noisier as a whole, by up to so many standard deviations.
NOISIER_BATCH = 1
# So many leading coordinates tell all samples apart, and are quick to search.
KEY_AXES = 6


def sign_reader(landmarks: Landmarks, ordinary: Ordinary) -> Reader:
    """Reads each sample's signs of being unusual."""
    return partial(_signs, replace(landmarks.space, networks=[]), ordinary)


def _signs(space: Space, ordinary: Ordinary, block: Block) -> np.ndarray:
    shares, placement = space.shares(block.views), block.placement
    sizes = sizes_of(space, block.tables, shares)
    return ordinary.signs(placement.distance, placement.edges, sizes, shares)


def of_new_samples(
    landmarks: Landmarks, ordinary: Ordinary, placement: Placement, signs: np.ndarray
) -> np.ndarray:
    """By each sample's own `signs`, or by the shift of the new samples around it."""
    rows, shifts = np.flatnonzero(placement.placed), np.zeros(len(signs))
    # Without a view that its neighbours have, a sample lies off their cloud through no fault.
    weights = landmarks.space.weights
    usual = placement.edges @ (np.array([p.any(axis=1) for p in landmarks.points]).T @ weights)
    cover = ((placement.view_weights > 0) @ weights / (usual + 1e-12)).clip(max=1)
    signs = np.column_stack([signs[:, 0] * np.sqrt(cover), signs[:, 1:]])
    if len(rows) > VOTERS and landmarks.space.correction:
        signs = signs - np.median(signs[rows], axis=0).clip(0, NOISIER_BATCH)
    # Samples that share their surroundings share their noise, and so look shifted together.
    if len(rows) > VOTERS and not landmarks.space.surroundings:
        tested = np.sort(np.random.default_rng(0).permutation(rows)[:GROUP_ROWS])
        spacing = placement.edges @ np.exp(ordinary.distances)
        tested, among = _without_replicates(placement.embedding, spacing, tested)
        if len(tested) > VOTERS:
            found = _shifts(landmarks, ordinary, placement[tested], among, cover[tested])
            shifts[tested] = found
            if len(others := np.setdiff1d(rows, tested, assume_unique=True)):
                index = build_index(placement.embedding[tested], len(others))
                shifts[others] = found[index.query(placement.embedding[others], 1).indices[:, 0]]
    alone = chance(signs.max(axis=1), ordinary.scores)
    return 1 - np.minimum(alone, np.exp(-shifts / ORDINARY_SHIFT))


def _without_replicates(
    points: np.ndarray, spacing: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, Neighbors]:
    """`rows` without those that lie far nearer to an earlier one than landmarks do to each other.

    Replicates are all off the same way, and are no group. Also gives the neighbours of the rest.
    """
    fewest = MOST_REPLICATES
    while True:
        among = nearest_neighbors(points[rows], VOTERS)
        near = among.distances < REPLICATE_SPACING * spacing[rows, None]
        repeats = (near & (among.indices < np.arange(len(rows))[:, None])).any(axis=1)
        if repeats.mean() < fewest:
            return rows, among
        rows, fewest = rows[~repeats], FEW_REPLICATES


def _shifts(
    landmarks: Landmarks,
    ordinary: Ordinary,
    placement: Placement,
    among: Neighbors,
    cover: np.ndarray,
) -> np.ndarray:
    """How unusually far the new samples around each lie from the landmarks, over their scatter.

    A new type's members may each be within the noise of a known one, but they are all off the
    same way. And their nearest landmarks have other new samples nearer, those of the known type,
    so a trip there and back ends elsewhere. A known type that is merely commoner than in training,
    or a little shifted, comes back to itself. `cover` is the weight of each sample's views.
    """
    reference, points = landmarks.embedding, placement.embedding
    back = build_index(points, len(reference))
    average = voting_edges(among, np.ones(len(points), bool), len(points))
    returns = voting_edges(
        back.query(reference, VOTERS), np.ones(len(reference), bool), len(points)
    )
    centres, there, there_and_back, scatter, spacing = (
        average @ (average @ values)
        for values in (
            points,
            points - placement.edges @ reference,
            points - placement.edges @ (returns @ points),
            among.distances.mean(axis=1),
            placement.edges @ np.exp(ordinary.distances),
        )
    )
    # A view that was predicted has no noise, so on the sphere such samples' mean lies further out.
    outward = unit_rows(centres) * (cover < WHOLE)[:, None]
    there -= outward * (there * outward).sum(axis=1, keepdims=True).clip(0)
    shifts = np.maximum((there * there_and_back).sum(axis=1), squared_norms(there) / ONE_WAY)
    shifts *= cover**2 / (scatter + LEAST_SCATTER)
    coarseness = ordinary.coarseness * max(0, 1 - len(reference) / len(points)) * spacing
    common = min(2 * np.quantile(shifts, 0.25), MOST_COMMON_SHIFT)
    return (shifts - common - coarseness / (scatter + LEAST_SCATTER)).clip(0)


def training_rows(embedding: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The row of `embedding` that each of `points` coincides with, or -1."""
    tree = KDTree(embedding[:, :KEY_AXES], balanced_tree=False, compact_nodes=False)
    keys, reach = points[:, :KEY_AXES], SAME_POINT**0.5
    rows = tree.query(keys, distance_upper_bound=reach, workers=thread_count())[1]
    rows = rows.clip(max=len(embedding) - 1)
    return np.where(squared_norms(embedding[rows] - points) < SAME_POINT, rows, -1)
