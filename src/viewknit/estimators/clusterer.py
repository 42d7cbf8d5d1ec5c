"""What all clusterers share."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClusterMixin

from viewknit.estimators.base import Estimator, Fit
from viewknit.estimators.notes import noted
from viewknit.estimators.result import Result
from viewknit.estimators.settings import Rule, whole
from viewknit.runtime import InputError
from viewknit.views.schema import Samples


class Clusterer(ClusterMixin, Estimator):
    """Subclasses write `_fit` and `_predict`."""

    n_clusters: Any
    labels_: np.ndarray
    _rules: ClassVar[dict[str, Rule]] = {"n_clusters": whole()}

    def _fit(self, samples: Samples) -> Fit:
        """The result must have `labels`: from 0, largest cluster first."""
        raise NotImplementedError

    def _predict(self, samples: Samples) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster `X`: `Views`, a list or dict of tables, a MuData, or one table.

        Returns
        -------
        self

        Raises
        ------
        InputError
            If the data or a setting cannot be used, there are fewer samples than clusters, or
            `memory_needed` exceeds what is free.
        """
        with self._working():
            training = self._training(X)
            if (self.n_clusters or 1) > len(training.samples):
                raise InputError(
                    f"{self.n_clusters} clusters were asked for, "
                    f"but there are only {len(training.samples)} samples"
                )
            schema, predictor, result = self._run(training)
            return self._adopt(schema, predictor, noted(result, training.views))

    def assess(self, X: Any) -> Result:
        """All that the model finds in new samples, as one record with a row for each.

        Returns
        -------
        Result
            Its `labels` are those of `predict`. The default method adds `confidence`, `novelty`,
            `novel`, and each sample's nearest cluster as `suggested`.

        Raises
        ------
        InputError
            If the views, columns or scale of `X` are not those of the training samples.
        """
        with self._working():
            samples, roster = self._align(X)
            return replace(roster, labels=np.where(roster.unplaced, -1, self._predict(samples)))

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of each sample in `X`.

        Returns
        -------
        ndarray of shape (n_samples,)
            Numbered as `labels_` is; -1 for a sample that has no view.

        Raises
        ------
        InputError
            If the views, columns or scale of `X` are not those of the training samples.
        """
        return np.asarray(self.assess(X).labels)
