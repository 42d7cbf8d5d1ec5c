"""Finding samples that come in tight sets, such as replicates, repeated visits or tiny clusters."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from viewknit.graph.components import effective_count
from viewknit.graph.weights import from_lists
from viewknit.neighbors import Neighbors

# Squared distances up to this many times the least are about as near.
AS_NEAR = 1.5
# The step out of a set is this many times a usual one.
CLEAR_STEP = 5
# A sample with no such step, and its nearest this many times further than is usual, is alone.
LONE = 3
# Fewer sets than this, or effectively fewer than the second, make no graph of their own.
FEWEST_SETS, FEWEST_EFFECTIVE = 16, 10
# With more than this many times their effective number, they are a few clusters and many strays.
MOST_UNEVEN = 5


def tight_sets(found: Neighbors, rounding: float) -> np.ndarray | None:
    """Each sample's set, from its nearest others; or None unless most are in sets that stand apart.

    Two samples are of one set if one is the other's nearest, or they are about as near for both.
    In a smooth cloud of any dimension, the steps j · log(dⱼ₊₁ / dⱼ) from one neighbour to the next
    have one distribution (Levina and Bickel, 2004). The step out of a tight set is far larger.
    """
    indices, distances = found.indices, found.distances + rounding
    n, k = indices.shape
    if n < 2 * FEWEST_SETS or k < 3:
        return None
    nearest, ratios = distances[:, :1], distances[:, 1:] / distances[:, :-1]
    steps = np.log(ratios) * np.arange(1, k, dtype=ratios.dtype)
    clear = (k - 2) * steps > CLEAR_STEP * (steps.sum(axis=1, keepdims=True) - steps)
    lone = (nearest[:, 0] > LONE * np.median(nearest)) & ~(clear & (ratios > AS_NEAR)).any(axis=1)
    tied = distances <= AS_NEAR * np.minimum(nearest, nearest[indices, 0])
    tied[:, 0], tied[lone] = True, False
    sets = connected_components(from_lists(indices, tied * 1.0), directed=False)[1]
    count, effective = len(np.unique(sets[~lone])), effective_count(sets[~lone])
    if count < FEWEST_SETS or effective < max(FEWEST_EFFECTIVE, count / MOST_UNEVEN):
        return None
    inside = (sets[indices] == sets[:, None]).cumprod(axis=1).sum(axis=1)
    apart = ~lone & ((inside == k) | clear[np.arange(n), np.minimum(inside, k - 1) - 1])
    return sets if apart.mean() > 0.5 else None
