"""What each view does to set a group apart.

With sᵥ(r → c) the share of leaf r's neighbours in view v that lie in group c,

    separationᵥ(c) = 1 − Σᵣ ω(r) sᵥ(r → c) / sᵥ(c → c),

over the leaves r outside c. ω(r) is r's share of all edges from outside into c, in the views taken
together, so a view earns nothing by parting c from groups that every view parts it from.
"""

import numpy as np
import scipy.sparse as sp

from viewknit.estimators.result import Result
from viewknit.graph.components import indicators
from viewknit.graph.laplacian import transitions
from viewknit.neighbors import nearest_neighbors
from viewknit.report.groups import Branches, needed, sample_rows

NEIGHBORS = 10
# Enough samples to give each of 200 leaves some hundreds of edges.
PROBES = 5000


def _view_edges(result: Result) -> list[sp.csr_array]:
    """In each view, edges from samples to their neighbours."""
    if result.view_graphs is not None:
        return result.view_graphs
    rows, n = needed(result.landmarks, "neighbours in each view"), len(result)
    probes = np.isin(rows, sample_rows(result, PROBES * n // len(rows))) | (len(rows) <= PROBES)
    graphs = []
    for points in needed(result.view_points, "neighbours in each view"):
        held = np.flatnonzero(probes & points.any(axis=1))
        graph = sp.csr_array((n, n))
        if len(held) > 1:
            found = rows[held][nearest_neighbors(points[held], NEIGHBORS).indices]
            ends = np.repeat(rows[held], found.shape[1]), found.ravel()
            graph = sp.csr_array((np.ones(found.size), ends), (n, n))
        graphs.append(graph)
    return graphs


def view_shares(result: Result, tree: Branches, nodes: np.ndarray) -> np.ndarray:
    """Each view's share in the separation of each branch, of shape (n_nodes, n_views).

    A row is NaN if no view sets the branch apart, as for the root.
    """
    weights = needed(result.view_weights, "view weights")
    leaves = indicators(tree.leaves, tree.n_leaves)
    members = tree.members[nodes]
    flows = [sp.csr_array(leaves.T @ transitions(graph) @ leaves) for graph in _view_edges(result)]
    rivals = members @ sum(w * flow.T for w, flow in zip(weights, flows, strict=True))
    rivals = transitions(sp.csr_array(rivals - rivals * members))
    separation = np.zeros((len(nodes), len(flows)))
    for v, flow in enumerate(flows):
        leaving = flow.sum(axis=1)
        own = (members @ flow * members).sum(axis=1) / (members @ leaving).clip(1e-12)
        # Rivals that lack the view are not parted by it.
        lacking = (rivals @ (leaving == 0)) * own
        others = (members @ transitions(flow).T * rivals).sum(axis=1) + lacking
        separation[:, v] = (1 - others / own.clip(1e-12)).clip(0) * (own > 0) * (weights[v] > 0)
    separation[tree.sizes[nodes] == tree.leaf_sizes.sum()] = 0
    totals = separation.sum(axis=1, keepdims=True)
    return separation / np.where(totals > 0, totals, np.nan)
