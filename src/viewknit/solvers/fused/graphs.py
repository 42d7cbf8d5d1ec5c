"""The fused graph: neighbours in the joint space, plus each view's own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from viewknit.graph.laplacian import scaled
from viewknit.graph.weights import fuse, neighbor_graph, symmetric
from viewknit.neighbors import Neighbors
from viewknit.runtime import saved
from viewknit.runtime.threads import thread_map
from viewknit.solvers.fused.space import Space
from viewknit.solvers.fused.tables import Coordinates
from viewknit.solvers.fused.view_weights import NEGLIGIBLE
from viewknit.views.matrices import with_values

NEIGHBORS = 15
# A view's neighbours are sought within random parts of about this size, and as many times fewer.
# That keeps their radius, and makes the search linear.
PART_ROWS = 2000


@saved
@dataclass(frozen=True)
class Graphs:
    """Among the landmarks: their `k` neighbours in the joint space, and those with the views'."""

    joint: sp.csr_array
    fused: sp.csr_array
    k: int


def unit_degree(graph: sp.csr_array) -> sp.csr_array:
    """Scaled to a mean degree of 1 over the nodes that have edges."""
    linked = np.count_nonzero(np.diff(graph.indptr))
    return with_values(graph, (graph.data * (linked / (graph.data.sum() or 1))).astype(np.float32))


def _view_graph(
    view: Coordinates, k: int, sharpness: float, seed: int, found: Neighbors | None
) -> sp.csr_array:
    present = view.varied
    n_parts = int(np.clip(present.sum() // PART_ROWS, 1, max(1, k // 3)))
    if n_parts == 1 or found:
        return neighbor_graph(view.points, k, present, sharpness, found)
    part = np.random.default_rng(seed).integers(n_parts, size=len(present))
    graphs = [
        neighbor_graph(view.points, round(k / n_parts), present & (part == p), sharpness)
        for p in range(n_parts)
    ]
    return fuse(graphs, np.ones(n_parts))


def fuse_graphs(
    space: Space,
    joint: sp.csr_array,
    views: Sequence[Coordinates],
    networks: Sequence[sp.csr_array],
    sample_weights: np.ndarray,
    k: int,
    seed: int,
    found: dict[int, Neighbors],
) -> Graphs:
    """W = (joint + Σᵥ diag(sample weights in v) · Wᵛ) / 2, made symmetric.

    A split that only one view shows is crossed by the other views' edges, so the groups that the
    views share stand out. `found` are the `k` nearest in those tables that have been searched.
    """
    joint, n_tables = unit_degree(joint), len(space.tables)
    needed = np.flatnonzero(space.shares(views).max(axis=0) >= min(NEGLIGIBLE, 1 / len(views)))
    if n_tables == 1 and not needed.any():
        return Graphs(joint, joint, k)

    def weighted(v: int) -> sp.csr_array:
        graph = (
            networks[v - n_tables]
            if v >= n_tables
            else _view_graph(views[v], k, space.tables[v].sphere.sharpness, seed + v, found.get(v))
        )
        return scaled(unit_degree(graph), sample_weights[:, v])

    own = thread_map(weighted, needed.tolist())
    return Graphs(joint, symmetric(fuse([joint, *own], np.full(1 + len(own), 0.5))), k)


def whole_graph(
    embedding: np.ndarray, placed: np.ndarray, k: int, sharpness: float, links: sp.csr_array | None
) -> sp.csr_array:
    """Every placed sample's `k` neighbours in the joint space, with the networks' `links`."""
    joint = unit_degree(neighbor_graph(embedding, k, placed, sharpness))
    return joint if links is None else sp.csr_array(joint + links)
