"""What all estimators share: validation, threads, absent samples and lining up new ones."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from viewknit.estimators.memory import reference_bytes
from viewknit.estimators.result import Result
from viewknit.estimators.settings import Rule, check
from viewknit.runtime import InputError, check_memory, saved
from viewknit.runtime.devices import resolve_device, through_torch
from viewknit.runtime.progress import listening, print_progress
from viewknit.runtime.threads import limited
from viewknit.views import Views, as_views
from viewknit.views.covariates import check_batches, name_samples
from viewknit.views.schema import Samples, Schema

Fit = tuple[Any, Result]
"""A method's record for predicting, and its result for the samples that it was given."""


@saved
@dataclass(frozen=True)
class Model:
    """A fitted estimator, as the model file holds it."""

    settings: dict[str, Any]
    schema: Schema
    predictor: Any
    result: Result

    def __post_init__(self) -> None:
        for name, value in self.result.per_sample().items():
            parts = value if isinstance(value, list) else [value]
            if any(part.shape[0] != len(self.result) for part in parts):
                raise ValueError(f"{name} lacks a row for each of {len(self.result)} samples")


class Training(NamedTuple):
    """What to fit: `roster` names all samples, and `samples` are those of them that have a view.

    `schema` takes the kinds that the views were prepared as.
    """

    schema: Callable[[list[str | None]], Schema]
    roster: Result
    samples: Any
    views: Views | None = None


class Estimator(BaseEstimator):
    """A subclass sees only samples that have a view, and returns a `Fit` about them.

    Its predictor is of the type `_predicts_with`, and is all that it may keep for later.
    """

    _predicts_with: ClassVar[type]
    _fit: Callable[..., Fit]
    _predictor: Any
    _schema: Schema
    view_names_: tuple[str, ...]
    unplaced_: np.ndarray
    n_jobs: int | None
    random_state: Any
    verbose: bool

    _rules: ClassVar[dict[str, Rule]] = {}
    _uses_positions: ClassVar[bool] = False

    def memory_needed(self, views: Views) -> float:
        """An estimate of the memory that a fit takes, beside the input itself.

        Returns
        -------
        float
            In bytes.
        """
        return reference_bytes(views)

    @contextmanager
    def _working(self) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(limited(self.n_jobs))
            if (device := resolve_device(getattr(self, "device", "cpu"))) != "cpu":
                stack.enter_context(through_torch(device))
            if self.verbose:
                stack.enter_context(listening(print_progress))
            yield

    def result(self, full_graph: bool = False) -> Result:
        """All that the fit found, as one record.

        Returns
        -------
        Result
            Above their landmarks, the defaults' `graph` is None until `full_graph` asks for it.
        """
        check_is_fitted(self)
        return Result.from_attributes(vars(self))

    def to_record(self) -> Model:
        """What `vk.save` writes. A `random_state` that is a generator becomes None."""
        result, settings = self.result(), self.get_params(deep=False)
        if isinstance(settings["random_state"], np.random.RandomState | np.random.Generator):
            settings["random_state"] = None
        return Model(settings, self._schema, self._predictor, result)

    @classmethod
    def from_record(cls, record: Model) -> Self:
        """The estimator that `to_record` described."""
        if not isinstance(record, Model) or not isinstance(record.predictor, cls._predicts_with):
            raise TypeError(f"it holds no {cls.__name__}")
        return cls(**record.settings)._adopt(record.schema, record.predictor, record.result)

    def _adopt(self, schema: Schema, predictor: Any, result: Result) -> Self:
        """The one place where fitted state is assigned, so a failed fit changes nothing."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        self.__dict__.update(result.attributes(), _schema=schema, _predictor=predictor)
        return self

    def _check_settings(self) -> None:
        for name, rule in self._rules.items():
            check(name, getattr(self, name), rule)

    def _corrects_batches(self) -> bool:
        return True

    def _training(self, X: Any) -> Training:
        self._check_settings()
        views = as_views(X)
        if views.positions is not None and not self._uses_positions:
            raise InputError(
                f"{type(self).__name__} cannot use positions. Use the default method, "
                "or give no positions"
            )
        check_memory(self.memory_needed(views), f"{type(self).__name__} on {len(views):,} samples")
        roster = Result.roster_of(views)
        if roster.unplaced.all():
            raise InputError("no sample has a value or an edge in any view")
        placed = views[np.flatnonzero(~roster.unplaced)] if roster.unplaced.any() else views
        if placed.batch is not None:
            if not self._corrects_batches():
                raise InputError(
                    f"{type(self).__name__} reads the tables as they are, and cannot correct "
                    "batches. Use the default method, or give no batch"
                )
            check_batches(placed.batch, placed.present)
        return Training(partial(Schema.of, placed), roster, Samples.of_training(placed), views)

    def _run(self, training: Training, *more: Any) -> tuple[Schema, Any, Result]:
        """Call `_fit` on a copy that knows of the input. The result covers all samples."""
        draft, roster = copy(self), training.roster
        draft.view_names_, draft.unplaced_ = roster.view_names, roster.unplaced
        predictor, result = draft._fit(training.samples, *more)
        result = result.spread(roster)
        _report_unplaced(result.ids, result.unplaced)
        kinds = [(result.kinds or {}).get(name) for name in roster.view_names]
        return training.schema(kinds), predictor, result

    def _seed(self) -> int:
        """A seed from `random_state`, drawn without touching NumPy's global generator."""
        if self.random_state is None or isinstance(self.random_state, np.random.Generator):
            return int(np.random.default_rng(self.random_state).integers(2**31))
        return int(check_random_state(self.random_state).randint(2**31))

    def _align(self, X: Any) -> tuple[Samples, Result]:
        """New samples in the training views; and their ids, and which nothing can place."""
        check_is_fitted(self)
        views = as_views(X, self._schema.column_types)
        if views.batch is not None and "batch_" not in vars(self):
            raise InputError(
                "the new samples have batches, but the model was fitted without, so it cannot "
                "correct them. Fit it with a batch, even one value for all, or give none here"
            )
        samples = self._schema.align(views, type(self).__name__)
        unplaced = empty_rows(samples.present)
        _report_unplaced(views.ids, unplaced)
        return samples, Result(ids=views.ids, unplaced=unplaced, view_names=self.view_names_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


def empty_rows(table: np.ndarray) -> np.ndarray:
    return np.count_nonzero(table, axis=1) == 0


def _report_unplaced(ids: np.ndarray | None, unplaced: np.ndarray) -> None:
    if unplaced.any():
        warnings.warn(
            f"{unplaced.sum()} of {len(unplaced)} samples have no usable value or edge, "
            f"and get no label: {name_samples(ids, np.flatnonzero(unplaced))}",
            stacklevel=4,
        )
