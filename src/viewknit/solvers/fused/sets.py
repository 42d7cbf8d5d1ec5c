"""Finding samples that come in tight sets, such as replicates, repeated visits or tiny clusters."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from viewknit.graph.components import effective_count
from viewknit.graph.weights import from_lists
from viewknit.neighbors import Neighbors

# Squared distances up to this many times the least are about as near.
AS_NEAR = 1.5
# Fewer sets than this make no graph of their own.
FEWEST_SETS = 16
# With more than this many times their effective number, they are a few clusters and many strays.
MOST_UNEVEN = 3
# The step out of a set is this many times a usual one.
CLEAR_STEP = 5


def tight_sets(found: Neighbors, rounding: float) -> np.ndarray | None:
    """Each sample's set, from its nearest others; or None unless most are in sets that stand apart.

    Two samples are of one set if one is the other's nearest, or they are about as near for both.
    In a smooth cloud of any dimension, the steps j · log(dⱼ₊₁ / dⱼ) from one neighbour to the next
    have one distribution (Levina and Bickel, 2004). The step out of a tight set is far larger.
    """
    indices, distances = found.indices, found.distances + rounding
    if len(indices) < 2 * FEWEST_SETS or indices.shape[1] < 2:
        return None
    nearest = distances[:, :1]
    tied = distances <= AS_NEAR * np.minimum(nearest, nearest[indices, 0])
    tied[:, 0] = True
    count, sets = connected_components(from_lists(indices, tied * 1.0), directed=False)
    if not FEWEST_SETS <= count < MOST_UNEVEN * effective_count(sets):
        return None
    steps = np.diff(np.log(distances), axis=1) * np.arange(1, indices.shape[1])
    inside = (sets[indices] == sets[:, None]).cumprod(axis=1).sum(axis=1)
    out = steps[np.arange(len(steps)), np.minimum(inside, steps.shape[1]) - 1]
    usual = (steps.sum(axis=1) - out) / max(1, steps.shape[1] - 1)
    apart = (inside == indices.shape[1]) | (out > CLEAR_STEP * usual)
    return sets if apart.mean() > 0.5 else None
