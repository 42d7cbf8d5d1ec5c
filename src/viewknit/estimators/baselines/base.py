"""What the baseline estimators share."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, dataclass_transform

import numpy as np

from viewknit.estimators.base import Fit
from viewknit.estimators.baselines.complete import CompleteViews
from viewknit.estimators.classifier import Classifier
from viewknit.estimators.prepared import NeighborVote, PreparedClusterer, Reference
from viewknit.estimators.result import Result
from viewknit.estimators.settings import Rule, whole
from viewknit.graph.weights import fuse
from viewknit.runtime import check_memory
from viewknit.solvers.baselines.common import Solution
from viewknit.views import Matrix
from viewknit.views.schema import Samples

COUNTS = ("n_clusters", "n_neighbors", "max_iter")


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
class Declared:
    """Turns a subclass's annotated attributes into the `__init__` that scikit-learn expects.

    `_rules` need not repeat the settings that are plain counts.
    """

    _rules: ClassVar[dict[str, Rule]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        fields = vars(dataclass(cls, kw_only=True, repr=False, eq=False))["__dataclass_fields__"]
        cls._rules = {name: whole() for name in COUNTS if name in fields} | cls._rules


class Baseline(Declared, PreparedClusterer):
    """Subclasses write `_solve`."""

    n_clusters: int = field(default=8, kw_only=False)
    random_state: Any = None
    n_jobs: int | None = None
    verbose: bool = False

    def _solve(self, inputs: CompleteViews) -> Solution:
        raise NotImplementedError

    def _neighbors(self: Any) -> int:
        """`n_neighbors`, or fewer if an average cluster could not supply so many."""
        return int(min(self.n_neighbors, max(3, np.sum(~self.unplaced_) // self.n_clusters - 1)))

    def _cluster(self, reference: Reference, samples: Samples) -> tuple[list[int], Result]:
        inputs = CompleteViews.of(reference, samples)
        if len(samples) == 1:
            return inputs.used, Result(labels=np.zeros(1, int))
        found = self._solve(inputs)
        to_all = np.eye(len(self.view_names_))[inputs.used]
        weights, own_weights = (
            None if used is None else used @ to_all
            for used in (found.view_weights, found.sample_view_weights)
        )
        return inputs.used, Result(
            labels=found.labels,
            embedding=found.embedding,
            graph=found.graph,
            confidence=found.confidence,
            view_weights=weights,
            sample_view_weights=own_weights,
            objective=np.array(found.objective),
            n_iter=len(found.objective),
        )


def pair_bytes(what: str, n: int, bytes_per_pair: float, instead: str) -> float:
    """The memory of a method that is dense by definition. Refuses one that would not fit."""
    advice = f"It compares every pair of samples. Use {instead}, which is linear in memory."
    check_memory(needed := bytes_per_pair * n * n, f"{what} on {n:,} samples", advice)
    return needed


class GraphClassifier(Declared, Classifier):
    """Labels samples over the mean of the views' graphs. Subclasses write `_label`."""

    n_neighbors: int = 10
    unlabeled: Any = -1
    random_state: Any = None
    n_jobs: int | None = None
    verbose: bool = False

    _predicts_with = NeighborVote

    def _label(self, graph: Matrix, inputs: CompleteViews, codes: np.ndarray) -> Result:
        """The result must have `label_distributions`."""
        raise NotImplementedError

    def _fit(self, samples: Samples, codes: np.ndarray) -> Fit:
        reference = Reference.fit(samples)
        inputs = CompleteViews.of(reference, samples)
        graphs = inputs.graphs(self.n_neighbors)
        graph = fuse(graphs, np.full(len(graphs), 1 / len(graphs)))
        result = replace(self._label(graph, inputs, codes), graph=graph)
        votes = np.array(result.label_distributions, np.float32)
        votes[codes >= 0] = np.eye(votes.shape[1])[codes[codes >= 0]]
        result = reference.described(result, self.view_names_, samples)
        return NeighborVote(reference, inputs.used, votes), result

    def _predict_proba(self, samples: Samples) -> np.ndarray:
        return self._predictor(samples)
