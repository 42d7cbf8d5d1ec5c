"""What all classifiers share: known labels in, and a label or the unknown marker out."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from viewknit.estimators.base import Estimator, Fit, empty_rows
from viewknit.estimators.labels import encode_labels, is_known, labels_in_order, with_unknown
from viewknit.estimators.result import Result
from viewknit.graph.components import indicators
from viewknit.runtime import InputError, check_memory
from viewknit.views.covariates import name_samples
from viewknit.views.schema import Samples


class Classifier(ClassifierMixin, Estimator):
    """Subclasses write `_fit` and `_predict_proba`. A row of zeros means: no label reaches here."""

    unlabeled: Any
    classes_: np.ndarray
    transduction_: np.ndarray

    def _fit(self, samples: Samples, codes: np.ndarray) -> Fit:
        """`codes` number the classes, with -1 for unknown. It must give `label_distributions`."""
        raise NotImplementedError

    def _predict_proba(self, samples: Samples) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        """Label all of `X` from the known labels in `y`.

        Unknown labels are None, NaN or `unlabeled`. A Series or dict of labels is joined by id.

        Returns
        -------
        self

        Raises
        ------
        InputError
            If the data, the labels or a setting cannot be used, or `memory_needed` exceeds what is
            free.
        """
        with self._working():
            training = self._training(X)
            classes, codes = encode_labels(y, training.roster, self.unlabeled)
            # Shares are held in a few arrays, each with a cell for each sample and class.
            check_memory(64.0 * len(codes) * len(classes), f"{len(classes):,} classes")
            schema, predictor, result = self._run(training, codes[~training.roster.unplaced])
        result = self._decided(result, classes, codes)
        unreached, novel = np.asarray(result.unreached), result.novel
        if len(cut_off := np.flatnonzero(unreached & ~result.unplaced)):
            warnings.warn(
                f"no known label reaches {len(cut_off)} samples, so they get none: "
                f"{name_samples(result.ids, cut_off)}",
                stacklevel=2,
            )
        if novel is not None and len(strange := np.flatnonzero(novel & ~unreached)):
            warnings.warn(
                f"{len(strange)} samples are unlike all labelled ones, so they get no label: "
                f"{name_samples(result.ids, strange)}",
                stacklevel=2,
            )
        return self._adopt(schema, predictor, result)

    def _decided(self, result: Result, classes: np.ndarray, codes: np.ndarray | None) -> Result:
        """With labels, from the scores in its `label_distributions` and the given `codes`."""
        scores = np.asarray(result.label_distributions) * ~result.unplaced[:, None]
        unreached, shares = empty_rows(scores), _distributions(scores)
        if codes is not None:
            given = codes >= 0
            shares[given] = indicators(codes[given], len(classes)).toarray()
            unreached[given] = False
            result = replace(result, given=given)
        unknown = unreached if result.novel is None else unreached | result.novel
        return replace(
            result,
            classes=classes,
            unreached=unreached,
            label_distributions=shares,
            confidence=shares.max(axis=1) * ~unknown,
            transduction=with_unknown(classes[shares.argmax(axis=1)], unknown, self.unlabeled),
        )

    def fit_predict(self, X: Any, y: Any) -> np.ndarray:
        """Fit, and label all of `X`.

        Returns
        -------
        ndarray of shape (n_samples,)
            `transduction_`.
        """
        return self.fit(X, y).transduction_

    def _assess(self, samples: Samples, roster: Result) -> Result:
        return replace(roster, label_distributions=self._predict_proba(samples))

    def assess(self, X: Any) -> Result:
        """All that the model finds in new samples, as one record with a row for each.

        Returns
        -------
        Result
            Its `transduction` is what `predict` gives, and `label_distributions` what
            `predict_proba` gives. It has `confidence` and `unreached`. The default method adds
            `novelty`, `novel`, and the position of each sample's nearest class as `suggested`.

        Raises
        ------
        InputError
            If the views, columns or scale of `X` are not those of the training samples.
        """
        with self._working():
            return self._decided(self._assess(*self._align(X)), self.classes_, None)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each sample's probability of each known class, whether or not it is novel.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`; uniform where no label reaches.

        Raises
        ------
        InputError
            If the views, columns or scale of `X` are not those of the training samples.
        """
        with self._working():
            samples, roster = self._align(X)
            return _distributions(self._predict_proba(samples) * ~roster.unplaced[:, None])

    def predict(self, X: Any) -> np.ndarray:
        """The label of each sample in `X`.

        Returns
        -------
        ndarray of shape (n_samples,)
            The unknown marker where no label reaches, and with the default method for a sample
            that is unlike all training samples. Beside text, a numeric marker becomes None.

        Raises
        ------
        InputError
            If the views, columns or scale of `X` are not those of the training samples.
        """
        return np.asarray(self.assess(X).transduction)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the known labels in `y` that `predict` gives. They are joined as in `fit`.

        Returns
        -------
        float
            A sample that gets no label counts as wrong.

        Raises
        ------
        InputError
            If no sample of `X` has a known label.
        """
        result = self.assess(X)
        truth = labels_in_order(y, result)
        if not (known := is_known(truth, self.unlabeled)).any():
            raise InputError("there is nothing to score: no sample has a known label")
        right = truth.to_numpy(object)[known] == np.asarray(result.transduction, object)[known]
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(np.average(right, weights=weights))


def _distributions(scores: np.ndarray) -> np.ndarray:
    scores = np.where(scores.any(axis=1, keepdims=True), scores, 1).astype(float)
    return scores / scores.sum(axis=1, keepdims=True)
