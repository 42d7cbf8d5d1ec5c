"""The default semi-supervised classifier."""

from dataclasses import replace
from typing import Any

import numpy as np

from viewknit.estimators.base import Fit
from viewknit.estimators.classifier import Classifier
from viewknit.estimators.guarded import Guarded
from viewknit.estimators.result import Result
from viewknit.solvers.fused.block_model import heeded
from viewknit.solvers.fused.fusion import Fusion
from viewknit.solvers.fused.label import label
from viewknit.solvers.fused.place import Placement
from viewknit.solvers.fused.replicates import has_labelled_replicates
from viewknit.solvers.fused.unlabelled import by_majority
from viewknit.views.schema import Samples


class FusedClassifier(Guarded, Classifier):
    """All labels, with calibrated probabilities, from a few known ones.

    It learns a `FusedGraph`, or is given a fitted one in place of the views. One label per class
    is enough.

    Parameters
    ----------
    unlabeled : object
        Marks an unknown label, as None and NaN always do.
    false_alarm_rate : float
        About this share of ordinary new samples get the unknown marker, as the price of giving it
        to those that are unlike all training samples. 0 labels every sample.
    kinds, view_weights, n_neighbors, n_landmarks, device, random_state, n_jobs, verbose
        As in `FusedGraph`.

    Attributes
    ----------
    transduction_ : ndarray
        Every sample's label. Known labels are kept.
    label_distributions_, confidence_
        Probabilities in the order of `classes_`, and that of the label given.
    unreached_ : ndarray of bool
        Samples with no path to a labelled one. They get the unknown marker as their label.
    novelty_, novel_ : ndarray of shape (n_samples,)
        From 0 to 1, how surely a sample is unlike all labelled ones, alone or with its group; and
        a mask of those that get the unknown marker for it.
    doubt_ : ndarray of shape (n_samples,)
        From 0 to 1, how far the data contradict a given label; 0 where none was given. Above 0.5
        it is worth checking.
    suggested_ : ndarray of shape (n_samples,)
        The position in `classes_` that the data suggests without the sample's own label, or -1.
    graph_, embedding_, view_weights_, sample_view_weights_, view_agreement_, kinds_
        As in `FusedGraph`.

    Examples
    --------
    >>> import numpy as np, viewknit as vk
    >>> data = vk.datasets.large(600, n_classes=4)
    >>> few = np.where(np.arange(600) < 20, data.labels, -1)
    >>> model = vk.FusedClassifier(random_state=0).fit(data.views, few)
    >>> bool(np.mean(model.transduction_ == data.labels) > 0.98)
    True
    """

    def __init__(
        self,
        *,
        unlabeled: Any = -1,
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
        self.unlabeled = unlabeled
        self.false_alarm_rate = false_alarm_rate
        self.kinds = kinds
        self.view_weights = view_weights
        self.n_neighbors = n_neighbors
        self.n_landmarks = n_landmarks
        self.device = device
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, samples: Samples | Fusion, codes: np.ndarray) -> Fit:
        fusion = self._fuse(samples, codes)
        if isinstance(samples, Samples):
            found = label(fusion, codes, self._seed(), samples, self._fixed_weights() != 0)
        else:
            space = fusion.landmarks.space
            used = np.r_[space.weights[: len(space.tables)] > 0, heeded(space)]
            found = label(fusion, codes, self._seed(), None, used)
        result = Result(
            label_distributions=found.probabilities,
            suggested=found.suggested,
            doubt=found.doubt,
            novelty=found.novelty,
            novel=self._novel(found.novelty),
        )
        replicates = has_labelled_replicates(fusion, codes)
        return self._with_fusion(fusion, found.labelling, result, replicates)

    def _predict_proba(self, samples: Samples) -> np.ndarray:
        rule = self._predictor.rule
        placement, read = self._predictor.landmarks.read(samples, *rule.readers)
        return rule.probabilities(samples, placement, *read)

    def _assess(self, samples: Samples, roster: Result) -> Result:
        rule = self._predictor.rule
        placement, read, novelty = self._judge(samples, *rule.readers)
        shares = rule.probabilities(samples, placement, *read)
        return replace(
            roster,
            label_distributions=shares,
            suggested=np.where(shares.any(axis=1), shares.argmax(axis=1), -1),
            novelty=novelty,
            novel=self._novel(novelty),
        )

    def _inherited_novelty(self, placement: Placement) -> np.ndarray:
        return by_majority(placement, self._predictor.rule.novelty)
