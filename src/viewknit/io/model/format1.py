"""Opening format 1, which held each estimator's attributes by name, private ones included."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from viewknit.estimators.base import Model
from viewknit.estimators.deep import described
from viewknit.estimators.fused import FusedPredictor
from viewknit.estimators.gmc import GMCPredictor
from viewknit.estimators.lgcnff import LGCNFFPredictor
from viewknit.estimators.prepared import NeighborVote
from viewknit.estimators.result import Result, kinds_by_name, spread
from viewknit.estimators.sdcn import SDCNPredictor
from viewknit.graph.components import indicators
from viewknit.io.model import format1_tables
from viewknit.io.model.tree import checked, decode
from viewknit.nn.inputs import NeighborRule
from viewknit.solvers.fused.cut import Tree, tree_over
from viewknit.solvers.fused.discriminant import Discriminant
from viewknit.solvers.fused.graphs import NEIGHBORS
from viewknit.solvers.fused.labelling import Labelling
from viewknit.solvers.fused.survey import leaf_flow
from viewknit.solvers.fused.vote import Vote

State = dict[str, Any]
# Records that are gone come out as their bare fields.
_UPGRADES = {
    (name, 1): upgrade
    for name, upgrade in (
        dict.fromkeys(("GMCReference", "Labelling"), SimpleNamespace) | format1_tables.UPGRADES
    ).items()
}


def migrate(estimator: Any, tree: Any, arrays: dict[str, np.ndarray]) -> Model:
    """Today's record of a model of this class, from the tree of a format 1 file."""
    content = decode(tree, arrays, _UPGRADES)
    settings, state = content["settings"], content["state"]
    convert = _BY_PREDICTOR[estimator._predicts_with]
    predictor, result = convert(settings, state, Result.from_attributes(state))
    return checked(Model(settings, state["_schema"], checked(predictor), checked(result)))


def _fused(settings: State, state: State, result: Result) -> tuple[FusedPredictor, Result]:
    landmarks, placed = state["_landmarks"], np.flatnonzero(~result.unplaced)
    # Edges to all training samples counted only if the landmarks were under nine tenths of them.
    linked = bool(landmarks.space.networks) and len(landmarks.rows) < 0.9 * len(placed)
    rule: Tree | Labelling
    if old := state.get("_labelling"):
        shares = state["label_distributions_"] * ~state["unreached_"][:, None]
        vote = Vote(old.shares, old.discriminant, True, shares[placed] if linked else None)
        rule = Labelling(vote, old.exponent)
    else:
        # There was no tree, so the clusters become its leaves.
        labels, clusters = state["labels_"], np.arange(state["n_clusters_"])
        members = indicators(labels[placed]) if linked else None
        width = len(landmarks.space.covariance)
        mute = Discriminant(np.zeros((width, len(clusters))), np.zeros(len(clusters)), 0.0)
        vote = Vote(indicators(state["_labels"]), state.get("_linear_rule") or mute, True, members)
        rule = Tree(state["_labels"], clusters, vote)
        graph, embedding = state["graph_"][placed][:, placed], state["embedding_"][placed]
        linkage = tree_over(leaf_flow(graph, labels[placed], embedding), clusters)
        result = replace(result, leaves=labels, linkage=linkage)
    k = settings["n_neighbors"] or NEIGHBORS
    return FusedPredictor(landmarks, rule, result.unplaced, k), result


def _vote(settings: State, state: State, result: Result) -> tuple[NeighborVote, Result]:
    reference, names = state["_reference"], result.view_names
    tables = names[: len(state["_schema"].widths)]
    if (view := settings.get("view")) is not None:
        names = (view if view in names else names[view],)
    kinds = kinds_by_name(names, reference.preparations[: sum(name in tables for name in names)])
    if result.graph is None and result.embedding is None:
        placed = np.flatnonzero(~result.unplaced)
        points = spread(np.hstack(reference.coordinates), placed, len(result))
        result = replace(result, embedding=points)
    votes = state["_votes"] if "_votes" in state else indicators(state["_labels"])
    return NeighborVote(reference, state.get("_used"), votes), replace(result, kinds=kinds)


def _gmc(settings: State, state: State, result: Result) -> tuple[GMCPredictor, Result]:
    predictor = GMCPredictor(**vars(state["_reference"]), labels=state["_labels"])
    return predictor, replace(result, scalings=predictor.scalings(result.view_names))


def _deep_result(settings: State, state: State, result: Result) -> Result:
    names, n_tables = result.view_names, len(state["_schema"].widths)
    return replace(result, **described(state["_scalers"], settings["scaling"], names, n_tables))


def _sdcn(settings: State, state: State, result: Result) -> tuple[SDCNPredictor, Result]:
    points, k, dot = state["_inputs"], state.get("_k", 1), state.get("_dot", False)
    predictor = SDCNPredictor(
        state["_scalers"],
        state["_gain"],
        NeighborRule(points, np.ones(len(points), bool), k, dot, settings["t"]),
        state.get("_network_weights", np.zeros(0)),
        *(state[name] for name in ("_normalizer", "_graph", "_model")),
    )
    return predictor, _deep_result(settings, state, result)


def _lgcnff(settings: State, state: State, result: Result) -> tuple[LGCNFFPredictor, Result]:
    parts = (state[name] for name in ("_scalers", "_neighbor_rules", "_normalizers", "_model"))
    return LGCNFFPredictor(*parts), _deep_result(settings, state, result)


_BY_PREDICTOR = {
    FusedPredictor: _fused,
    NeighborVote: _vote,
    GMCPredictor: _gmc,
    SDCNPredictor: _sdcn,
    LGCNFFPredictor: _lgcnff,
}
