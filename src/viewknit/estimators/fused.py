"""The fused graph as an estimator, and what the default clusterer and classifier take from it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from viewknit.estimators.base import Estimator, Fit, Model, Training
from viewknit.estimators.memory import preparation_bytes, search_bytes
from viewknit.estimators.result import Result, kinds_by_name, spread
from viewknit.estimators.settings import Rule, check, number, one_of, optional, whole
from viewknit.runtime import InputError, listed, saved
from viewknit.runtime.threads import limited
from viewknit.solvers.fused.cut import Tree
from viewknit.solvers.fused.fusion import Fusion, Settings, fuse_views
from viewknit.solvers.fused.graphs import NEIGHBORS, whole_graph
from viewknit.solvers.fused.labelling import Labelling
from viewknit.solvers.fused.place import Landmarks
from viewknit.views import Views
from viewknit.views.blocks import stored_values
from viewknit.views.frame_ids import has_default_index
from viewknit.views.kinds import KINDS
from viewknit.views.schema import Samples, Schema

# Below both, a fit is a string of tiny operations, and threads only wait on each other.
THREADED_ROWS, THREADED_CELLS = 1500, 1_000_000


@saved
@dataclass(frozen=True)
class FusedPredictor:
    """`rule` is a `Fusion`, `Tree` or `Labelling`, about the samples that are not `absent`.

    `links` are the networks' part in a `graph_` that is yet to be built.
    """

    landmarks: Landmarks
    rule: Fusion | Tree | Labelling
    absent: np.ndarray
    n_neighbors: int
    links: sp.csr_array | None = None


class Fused(TransformerMixin, Estimator):
    """Subclasses turn a `Fusion` into their own rule and results."""

    kinds: Any
    view_weights: Any
    n_neighbors: int | None
    n_landmarks: int
    embedding_: np.ndarray

    _predicts_with = FusedPredictor
    _uses_positions = True
    _rules: ClassVar[dict[str, Rule]] = {"n_neighbors": optional(whole()), "n_landmarks": whole(10)}

    def result(self, full_graph: bool = False) -> Result:
        result, kept = super().result(), self._predictor
        rows = np.flatnonzero(~kept.absent)[kept.landmarks.rows]
        result = replace(result, landmarks=rows, view_points=kept.landmarks.points)
        return replace(result, graph=self.graph_) if full_graph else result

    def to_record(self) -> Model:
        record = super().to_record()  # its predictor holds these two already
        return replace(record, result=replace(record.result, landmarks=None, view_points=None))

    def memory_needed(self, views: Views) -> float:
        m, solved = len(views.names), min(len(views), self.n_landmarks)
        solving = search_bytes(solved) + solved * (2000 + 500 * m)
        needed = max(preparation_bytes(views, self.n_landmarks), solving)
        needed += 500 * len(views) * (len(views.graphs) + (views.positions is not None))
        needed += 40 * sum(map(stored_values, views.graphs))
        return needed + len(views) * (900 + 16 * m)

    def _per_view(self, setting: str, names: tuple[str, ...], rule: Rule) -> list[Any]:
        """A setting given by name, as a list or as one value for all, as a list."""
        given = getattr(self, setting)
        if isinstance(given, pd.Series) and not has_default_index(given):
            given = given.dropna().to_dict()
        if isinstance(given, Mapping):
            if unknown := [name for name in given if name not in names]:
                raise InputError(
                    f"{setting} names {listed(unknown)}, which is not in {listed(names)}"
                )
            given = [given.get(name) for name in names]
        values = [given] * len(names) if np.ndim(given) == 0 else list(given)
        if len(values) != len(names):
            raise InputError(f"{setting} has {len(values)} entries, for the views {listed(names)}")
        for name, value in zip(names, values, strict=True):
            check(f"{setting} for view {name!r}", value, optional(rule))
        return values

    def _fixed_weights(self) -> np.ndarray:
        fixed = np.array(self._per_view("view_weights", self.view_names_, number(0, 1e12)), float)
        if np.isnan(fixed).any() and np.nansum(fixed) > 1:
            raise InputError(
                "view_weights for only some views are shares, and cannot sum to over 1"
            )
        if not fixed.any():
            raise InputError("view_weights are all 0")
        return fixed

    def _training(self, X: Any) -> Training:
        if not isinstance(X, FusedGraph):
            return super()._training(X)
        self._check_settings()
        record, defaults = X.to_record(), FusedGraph().get_params()
        for name in ("kinds", "view_weights", "n_neighbors", "n_landmarks"):
            if repr(getattr(self, name)) not in (repr(defaults[name]), repr(getattr(X, name))):
                raise InputError(f"the FusedGraph is fitted already, so give {name} to it instead")
        roster = record.result.roster(record.predictor.absent)
        return Training(lambda _: record.schema, roster, record.predictor.rule)

    def _run(self, training: Training, *more: Any) -> tuple[Schema, Any, Result]:
        n, tables = len(training.samples), training.views.features if training.views else ()
        small = n < THREADED_ROWS and n * sum(table.shape[1] for table in tables) < THREADED_CELLS
        with limited(1 if small else None):
            return super()._run(training, *more)

    def _fuse(self, samples: Samples | Fusion, labels: np.ndarray | None = None) -> Fusion:
        if isinstance(samples, Fusion):
            return samples
        kinds = self._per_view("kinds", self.view_names_[: len(samples.features)], one_of(*KINDS))
        k = self.n_neighbors or NEIGHBORS
        settings = Settings(kinds, self._fixed_weights(), k, self.n_landmarks, self._seed())
        return fuse_views(samples, settings, labels)

    def _with_fusion(self, fusion: Fusion, rule: Any, result: Result, replicates: bool) -> Fit:
        """`rule` and `result`, with all that the fusion found.

        With `replicates`, an ordinary new sample is one of a new set.
        """
        space, placement = fusion.landmarks.space, fusion.placement
        graph = links = None
        if fusion.solves_all:
            graph = spread(fusion.graphs.fused, fusion.landmarks.rows, len(fusion))
        elif fusion.networks:
            links = spread(fusion.links(), np.flatnonzero(~self.unplaced_), len(self.unplaced_))
        ordinary = fusion.ordinary_set if replicates else fusion.landmarks.ordinary
        landmarks = replace(fusion.landmarks, ordinary=ordinary)
        predictor = FusedPredictor(landmarks, rule, self.unplaced_, fusion.graphs.k, links)
        return predictor, replace(
            result,
            unplaced=~placement.placed,
            kinds=kinds_by_name(self.view_names_, [table.preparation for table in space.tables]),
            graph=graph,
            embedding=placement.embedding,
            view_weights=space.weights,
            sample_view_weights=placement.view_weights,
            batch_mixing=space.correction.mixing if space.correction else None,
            view_agreement=fusion.agreement,
        )

    @cached_property
    def graph_(self) -> sp.csr_array:
        """The neighbour graph over all samples. Above the landmarks it is built on first use."""
        check_is_fitted(self)
        kept, placed = self._predictor, ~self.unplaced_
        sharpness = kept.landmarks.space.sphere.sharpness
        with self._working():
            return whole_graph(self.embedding_, placed, kept.n_neighbors, sharpness, kept.links)

    def transform(self, X: Any) -> np.ndarray:
        """The samples of `X` in the space of `embedding_`.

        Returns
        -------
        ndarray of shape (n_samples, n_dimensions)

        Raises
        ------
        InputError
            If the views, columns or scale of `X` are not those of the training samples.
        """
        with self._working():
            return self._predictor.landmarks.place(self._align(X)[0]).embedding

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Names for the columns of `transform`. `input_features` is ignored.

        Returns
        -------
        ndarray of shape (n_dimensions,)
            "fused0", "fused1" and so on.
        """
        return np.array([f"fused{i}" for i in range(self.embedding_.shape[1])], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class FusedGraph(Fused):
    """One embedding and one neighbour graph from any mix of tables and networks.

    Each view is prepared by its kind and weighed by how well it agrees with the others. Nothing
    depends on a number of groups, so `FusedClustering` and `FusedClassifier` both take a fitted
    one in place of the views.

    Parameters
    ----------
    kinds : dict, list, str or None
        What each table holds, where the kind in `kinds_` is wrong.
    view_weights : dict, Series, list or None
        Weights to use as they are. If only some views get one, the others share the rest of 1.
    n_neighbors : int or None
        None means 15.
    n_landmarks : int
        With more samples than this, learn from about this many and place the others among them.
    device : {"cpu", "cuda", "auto"}
        Where the neighbour search and the eigensolver run.
    random_state, n_jobs, verbose
        As in scikit-learn, but all cores are used by default.

    Attributes
    ----------
    graph_ : csr_array of shape (n_samples, n_samples)
        Symmetric. It links every sample to its nearest in `embedding_`.
    embedding_ : ndarray of shape (n_samples, n_dimensions)
    view_weights_ : ndarray of shape (n_views,)
    sample_view_weights_ : ndarray of shape (n_samples, n_views)
        Each row sums to 1.
    view_agreement_ : ndarray of shape (n_views, n_views)
        Entry (v, u) is how well neighbours in view v predict view u.
    kinds_ : dict
    unplaced_ : ndarray of bool
        Samples with no usable view. They have no edges.

    Examples
    --------
    >>> import viewknit as vk
    >>> fusion = vk.FusedGraph(random_state=0).fit(vk.datasets.large(600, n_classes=4).views)
    >>> fusion.graph_.shape, vk.FusedClustering().fit(fusion).n_clusters_
    ((600, 600), 4)
    """

    def __init__(
        self,
        *,
        kinds: Any = None,
        view_weights: Any = None,
        n_neighbors: int | None = None,
        n_landmarks: int = 20_000,
        device: str = "cpu",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.kinds = kinds
        self.view_weights = view_weights
        self.n_neighbors = n_neighbors
        self.n_landmarks = n_landmarks
        self.device = device
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, samples: Samples) -> Fit:
        fusion = self._fuse(samples)
        return self._with_fusion(fusion, fusion, Result(), False)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the graph of `X`: `Views`, a list or dict of tables, a MuData, or one table.

        Returns
        -------
        self

        Raises
        ------
        InputError
            If the data or a setting cannot be used, or `memory_needed` exceeds what is free.
        """
        with self._working():
            return self._adopt(*self._run(self._training(X)))
