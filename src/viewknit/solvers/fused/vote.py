"""The one rule by which a placed sample gets its share of each cluster or class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax

from viewknit.graph.laplacian import transitions
from viewknit.graph.propagation import threaded_product
from viewknit.runtime import saved
from viewknit.runtime.progress import announce
from viewknit.solvers.fused.block_model import DOUBT, BlockModel
from viewknit.solvers.fused.discriminant import Discriminant, fit_discriminant
from viewknit.solvers.fused.fusion import Fusion
from viewknit.solvers.fused.place import Block, Placement, Reader
from viewknit.views.matrices import dense
from viewknit.views.schema import Samples

SETTLING_ROUNDS = 10
# The least weight of a sample's own shares. On edges alone, large groups would swallow small.
LEAST_OWN_WEIGHT = 1 / 3


@saved
@dataclass(frozen=True)
class Vote:
    """The neighbours' mean of the landmarks' `shares`, blended with a linear discriminant.

    The discriminant reads the embedding, or the joined views if `wide`. If the landmarks lack many
    of a network's edges, `linked` holds the shares of all training samples, and a new sample's
    edges to those count as well. Clusters have a model of `blocks` for that.
    """

    shares: np.ndarray | sp.csr_array
    discriminant: Discriminant
    wide: bool = False
    linked: np.ndarray | sp.csr_array | None = None
    blocks: BlockModel | None = None

    def __call__(self, placement: Placement, joined: np.ndarray | None = None) -> np.ndarray:
        """Each group's share of each sample, by the landmarks other than itself."""
        votes = dense(placement.edges @ self.shares)
        points = joined if self.wide else placement.embedding
        return votes if points is None else self.discriminant.blend(points, votes)

    @property
    def reader(self) -> Reader:
        """The shares of a block, before `along_networks`."""
        return partial(_block_shares, replace(self, linked=None, blocks=None))

    def along_networks(
        self, samples: Samples, placement: Placement, shares: np.ndarray
    ) -> np.ndarray:
        """The `shares` of placed `samples`, once their edges to the training samples count."""
        if self.blocks:
            return self.blocks(shares, placement.embedding, samples.links)
        if self.linked is None:
            return shares
        neighbors = [dense(transitions(edges) @ self.linked) for edges in samples.links]
        return _geometric_mean(shares, neighbors, placement.view_weights[:, -len(neighbors) :])


def _block_shares(vote: Vote, block: Block) -> np.ndarray:
    return vote(block.placement, block.joined)


def _geometric_mean(
    shares: np.ndarray, neighbors: Sequence[np.ndarray], weights: np.ndarray
) -> np.ndarray:
    own = (1 - weights.sum(axis=1)).clip(LEAST_OWN_WEIGHT)
    opinions = zip([shares, *neighbors], [own, *weights.T], strict=True)
    logs = sum(weight[:, None] * np.log(opinion + DOUBT) for opinion, weight in opinions)
    # Squared, since a sample's tables and its edges are two pieces of evidence and not one.
    return softmax(2 * logs, axis=1) * shares.any(axis=1, keepdims=True)


def settled(fusion: Fusion, first: np.ndarray, known: np.ndarray | None = None) -> np.ndarray:
    """All training samples' shares, once each has heard its neighbours along the networks.

    `known` is each sample's given group, or -1.
    """
    announce("following the network")
    embedding, networks = fusion.placement.embedding, fusion.networks
    weights = fusion.placement.view_weights[:, -len(networks) :]
    averages = [threaded_product(transitions(graph).astype(np.float32)) for graph in networks]
    gram, first = (embedding.T @ embedding).astype(float), first.astype(np.float32)
    shares = first.copy()
    for _ in range(SETTLING_ROUNDS):
        if known is not None:
            shares[known >= 0] = known[known >= 0, None] == np.arange(shares.shape[1])
        votes = _geometric_mean(first, [average(shares) for average in averages], weights)
        shares = fit_discriminant(embedding, votes, gram).blend(embedding, votes)
    return shares
