"""Tying samples to the landmarks: those left out of a large fit, and new ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from viewknit.graph.laplacian import scaled, transitions
from viewknit.graph.weights import from_lists, gaussian_weights, unit_sums
from viewknit.neighbors import Index, build_index
from viewknit.runtime import saved
from viewknit.solvers.fused.graphs import sample_weights
from viewknit.solvers.fused.space import Space
from viewknit.solvers.fused.tables import Placed
from viewknit.views import Matrix
from viewknit.views.blocks import map_blocks, stack
from viewknit.views.schema import Samples

ATTACHING_NEIGHBORS = 10
# Squared distances below this, on the unit sphere, are rounding: the sample is that landmark.
SAME_POINT = 1e-6


class Attached(NamedTuple):
    """A block of samples. Rows of `edges` lead to landmarks and sum to 1."""

    is_landmark: np.ndarray
    joined: np.ndarray
    embedding: np.ndarray
    edges: sp.csr_array
    sample_weights: Callable[[], np.ndarray]


@saved
@dataclass(frozen=True)
class Landmarks:
    """The samples that were solved for: their rows, embedding and coordinates in each view."""

    space: Space
    rows: np.ndarray
    embedding: np.ndarray
    points: list[np.ndarray]

    def attach(self, samples: Samples, extract: Callable[[Attached], tuple[Any, ...]]) -> list[Any]:
        """What `extract` takes from each block, stacked. It may run on Dask workers."""
        networks = self.space.place_networks(samples)
        blocks = [*samples.features, samples.present]
        for placed, links in zip(networks, samples.links, strict=True):
            blocks += [placed.points, placed.say[:, None], links[:, self.rows]]
        index = build_index(self.embedding, len(samples))
        light = replace(self, space=replace(self.space, networks=[]))
        parts = map_blocks(partial(light._attach, index, extract), blocks, "placing samples")
        return [stack(column) for column in zip(*parts, strict=True)]

    def _attach(self, index: Index, extract: Callable[[Attached], Any], *block: Matrix) -> Any:
        n_tables, n_landmarks = len(self.space.tables), len(self.rows)
        points, says, links = (block[n_tables + first :: 3] for first in (1, 2, 3))
        views = self.space.place_tables(*block[: n_tables + 1])
        views += [Placed(network, say[:, 0]) for network, say in zip(points, says, strict=True)]
        joined, shares = self.space.joined(views), self.space.shares(views)
        embedding = self.space.embed(joined)
        indices, distances = index.query(embedding, min(ATTACHING_NEIGHBORS, n_landmarks))
        weights = gaussian_weights(distances) * shares.any(axis=1, keepdims=True)
        same = distances[:, 0] < SAME_POINT
        weights[:, 0] += 4 * weights.sum(axis=1) * same
        edges = from_lists(indices, unit_sums(weights), n_landmarks)
        for v, linked in enumerate(links, n_tables):
            edges = transitions(edges + scaled(transitions(linked), shares[:, v] / 2))
        trust = partial(sample_weights, shares, views, edges, self.points)
        return extract(Attached(same, joined, embedding, edges.astype(np.float32), trust))
