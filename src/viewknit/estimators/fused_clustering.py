"""The default clustering method."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from viewknit.estimators.base import Fit
from viewknit.estimators.clusterer import Clusterer
from viewknit.estimators.guarded import Guarded
from viewknit.estimators.result import Result
from viewknit.estimators.settings import Rule, optional, whole
from viewknit.solvers.fused.cut import NO_GROUPS, cut, level
from viewknit.solvers.fused.fusion import Fusion
from viewknit.solvers.fused.replicates import has_replicates
from viewknit.views import Views
from viewknit.views.schema import Samples


class FusedClustering(Guarded, Clusterer):
    """Clusters, and a tree of them, from any mix of tables and networks, with nothing to tune.

    It learns a `FusedGraph`, or is given a fitted one in place of the views. The graph is cut in
    many ways and picks the best cut itself. A tree merges above that cut and splits below it.

    Parameters
    ----------
    n_clusters : int or None
        None chooses it, and `k_evidence_` shows how. It is 1 if the samples form no groups.
    false_alarm_rate : float
        `predict` gives -1 to about this share of ordinary new samples, as the price of giving it
        to those that are unlike all training samples. 0 places every sample.
    kinds, view_weights, n_neighbors, n_landmarks, device, random_state, n_jobs, verbose
        As in `FusedGraph`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        From 0, largest cluster first; -1 for a sample that has no usable view (`unplaced_`).
    confidence_ : ndarray of shape (n_samples,)
        From 0 to 1: its cluster's share of a sample's vote, lowered near another's centre.
    n_clusters_ : int
    leaves_ : ndarray of shape (n_samples,)
        Each sample's leaf in the tree, or -1.
    linkage_ : ndarray of shape (n_leaves − 1, 4)
        The tree over the leaves, as `scipy.cluster.hierarchy.dendrogram` takes it.
    split_support_ : ndarray of shape (n_leaves − 1,)
        For each row of `linkage_`: 1 or more if that split parts groups, less if it only slices a
        continuum, and NaN if it was not tested.
    notes_ : list of str
        What to know before believing the clusters. Each is also a warning.
    k_evidence_ : dict of lists
        The few levels `k` that are worth a look, each with its `score` and the score's parts.
    graph_, embedding_, view_weights_, sample_view_weights_, view_agreement_, kinds_
        As in `FusedGraph`.

    Examples
    --------
    >>> import viewknit as vk
    >>> data = vk.datasets.large(600, n_classes=4)
    >>> model = vk.FusedClustering(random_state=0).fit(data.views)
    >>> model.n_clusters_, vk.metrics.accuracy(data.labels, model.labels_) > 0.98
    (4, True)
    >>> len(set(model.cut(25)))
    25
    """

    _rules: ClassVar[dict[str, Rule]] = Guarded._rules | {"n_clusters": optional(whole())}

    leaves_: np.ndarray
    linkage_: np.ndarray
    n_clusters_: int

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        false_alarm_rate: float = 0.02,
        kinds: Any = None,
        view_weights: Any = None,
        n_neighbors: int | None = None,
        n_landmarks: int = 20_000,
        device: str = "cpu",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.false_alarm_rate = false_alarm_rate
        self.kinds = kinds
        self.view_weights = view_weights
        self.n_neighbors = n_neighbors
        self.n_landmarks = n_landmarks
        self.device = device
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def memory_needed(self, views: Views) -> float:
        shares = min(len(views), self.n_landmarks) * (self.n_clusters or 0)
        return super().memory_needed(views) + 16 * shares

    def _fit(self, samples: Samples | Fusion) -> Fit:
        fusion = self._fuse(samples)
        found = cut(fusion, self.n_clusters, self._seed())
        count = found.n_clusters
        result = Result(
            labels=level(found.linkage, found.leaves, count)[found.leaves],
            confidence=found.confidence,
            n_clusters=count,
            leaves=found.leaves,
            linkage=found.linkage,
            k_evidence=found.evidence,
            split_support=found.support,
            notes=[NO_GROUPS] if count == 1 and self.n_clusters is None else [],
        )
        return self._with_fusion(fusion, found.tree, result, has_replicates(fusion, count))

    def _level(self, n_clusters: int | None) -> np.ndarray:
        check_is_fitted(self)
        count = self.n_clusters_ if n_clusters is None else n_clusters
        return level(self.linkage_, self.leaves_, count)

    def cut(self, n_clusters: int) -> np.ndarray:
        """The training samples' clusters at another level of the tree, with no refit.

        Returns
        -------
        ndarray of shape (n_samples,)
            Numbered as `labels_` is. Each level splits one cluster of the level before it.

        Raises
        ------
        InputError
            If the tree has fewer leaves than `n_clusters`.
        """
        return self._level(n_clusters)[self.leaves_]

    def assess(self, X: Any, n_clusters: int | None = None) -> Result:
        """All that the model finds in new samples, as one record with a row for each.

        Returns
        -------
        Result
            Its `labels` are those of `predict`, and `suggested` the nearest cluster even of a
            sample that is `novel`. It has `novelty`, and at the fitted level `confidence`.

        Raises
        ------
        InputError
            As `predict` and `cut` do.
        """
        clusters, tree = self._level(n_clusters), self._predictor.rule
        with self._working():
            samples, roster = self._align(X)
            placement, (shares,), novelty = self._judge(samples, tree.vote.reader)
            shares = tree.vote.along_networks(samples, placement, shares)
            leaves, sure = tree.assign_all(self._predictor.landmarks, placement, shares.__getitem__)
            leaves[roster.unplaced] = -1
        nearest, novel = clusters[leaves], self._novel(novelty)
        labels, confidence = nearest if novel is None else np.where(novel, -1, nearest), None
        if clusters.max() + 1 == shares.shape[1]:
            confidence = sure * (labels >= 0)
        found = replace(roster, labels=labels, n_clusters=int(clusters.max()) + 1)
        return replace(
            found, confidence=confidence, suggested=nearest, novelty=novelty, novel=novel
        )

    def predict(self, X: Any, n_clusters: int | None = None) -> np.ndarray:
        """The cluster of each sample in `X`, at the fitted level or at `n_clusters`.

        Returns
        -------
        ndarray of shape (n_samples,)
            Numbered as `cut` is; -1 for a sample that has no usable view, or is unlike all
            training samples.

        Raises
        ------
        InputError
            If the views, columns or scale of `X` are not those of the training samples.
        """
        return np.asarray(self.assess(X, n_clusters).labels)
