"""The labels that a rule learns from, in folds, so that each is also predicted without itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from viewknit.graph.components import indicators
from viewknit.runtime.threads import thread_map

Rule = TypeVar("Rule")
FOLDS = 4


@dataclass(frozen=True)
class Known:
    """Labelled `rows`, in random order, and their `codes`. A class's only label has fold -1.

    `worth` is the weight of one label of each class.
    """

    rows: np.ndarray
    codes: np.ndarray
    folds: np.ndarray
    worth: np.ndarray

    @classmethod
    def of(cls, codes: np.ndarray, n_classes: int, seed: int) -> "Known":
        """From each row's class, or -1. All labels weigh the same."""
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(codes >= 0))
        codes = codes[rows]
        turns = np.argsort(np.argsort(codes, kind="stable")) % FOLDS
        folds = np.where(np.bincount(codes)[codes] > 1, turns, -1)
        return cls(rows, codes, folds, np.ones(n_classes, np.float32))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: Any) -> "Known":
        return Known(self.rows[part], self.codes[part], self.folds[part], self.worth)

    @property
    def n_classes(self) -> int:
        return len(self.worth)

    @property
    def weights(self) -> np.ndarray:
        return self.worth[self.codes]

    @property
    def targets(self) -> np.ndarray:
        return indicators(self.codes, self.n_classes).toarray()

    def centred(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weighted mean of `values`; and they, in place, less that and times √weights."""
        centre = self.weights @ values / self.weights.sum()
        values -= centre
        values *= np.sqrt(self.weights)[:, None]
        return centre, values

    def cross_fit(
        self, fit: Callable[["Known"], Rule], guess: Callable[[Rule, np.ndarray], np.ndarray]
    ) -> tuple[Rule, np.ndarray]:
        """The rule from all labels, and each row's guess by the rule from the other folds."""
        guesses = self.targets

        def trial(fold: int) -> Any:
            if fold == FOLDS:
                return fit(self)
            if (hidden := self.folds == fold).any() and not hidden.all():
                guesses[hidden] = guess(fit(self[~hidden]), self.rows[hidden])
            return None

        return thread_map(trial, [FOLDS, *range(FOLDS)])[0], guesses
