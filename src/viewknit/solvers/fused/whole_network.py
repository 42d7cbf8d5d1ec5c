"""Settling all samples along the networks, few of whose edges join two landmarks."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from viewknit.graph.eigen import threaded_product
from viewknit.graph.laplacian import transitions
from viewknit.solvers.fused.discriminant import fit_discriminant
from viewknit.solvers.fused.partition import consent

ROUNDS = 10
# The least weight of a sample's first shares. On edges alone, large groups would swallow small.
LEAST_OWN_WEIGHT = 1 / 3


def with_neighbors(
    shares: np.ndarray, neighbors: Sequence[np.ndarray], weights: np.ndarray
) -> np.ndarray:
    """`shares`, joined with each network's mean shares over neighbours. Zero rows stay zero."""
    own = (1 - weights.sum(axis=1)).clip(LEAST_OWN_WEIGHT)
    votes = consent([shares, *neighbors], [own, *weights.T])
    return votes * shares.any(axis=1, keepdims=True)


def settled(
    first: np.ndarray,
    embedding: np.ndarray,
    networks: Sequence[sp.csr_array],
    weights: np.ndarray,
    known: np.ndarray | None = None,
) -> np.ndarray:
    """Each group's share of each sample. `known` is a sample's true group, or -1."""
    averages = [threaded_product(transitions(graph).astype(np.float32)) for graph in networks]
    gram, shares = (embedding.T @ embedding).astype(float), first.astype(np.float32)
    first = shares.copy()
    for _ in range(ROUNDS):
        if known is not None:
            shares[known >= 0] = np.eye(shares.shape[1])[known[known >= 0]]
        votes = with_neighbors(first, [average(shares) for average in averages], weights)
        shares = fit_discriminant(embedding, gram, votes).blend(embedding, votes)
    return shares
