"""Linear discriminant analysis on soft labels: what all of a group's samples say about each."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from viewknit.runtime import saved

# The ridge on the covariance within groups, as a share of its mean variance.
SHRINKAGE = 0.25


@saved
@dataclass(frozen=True)
class Discriminant:
    """`fidelity` falls from 1 towards 0 as the groups become too curved for a linear rule."""

    slopes: np.ndarray
    intercepts: np.ndarray
    fidelity: float

    def log_odds(self, points: np.ndarray) -> np.ndarray:
        return points @ self.slopes + self.intercepts

    def blend(self, points: np.ndarray, votes: np.ndarray) -> np.ndarray:
        """The neighbours' `votes`, of which up to half gives way to the linear rule's."""
        linear = softmax(self.log_odds(points), axis=1)
        linear *= votes.sum(axis=1, keepdims=True)
        return votes + self.fidelity / 2 * (linear - votes)


def fit_discriminant(
    points: np.ndarray, shares: np.ndarray, gram: np.ndarray | None = None
) -> Discriminant:
    """Gaussian groups with one shrunken covariance. `gram` is `points.T @ points`."""
    gram = (points.T @ points).astype(float) if gram is None else gram
    sizes = shares.sum(axis=0, dtype=float) + 1e-9
    means = (shares.T @ points) / sizes[:, None]
    within = (gram - (means.T * sizes) @ means) / len(points)
    ridge = SHRINKAGE * max(within.diagonal().mean(), 1e-6 / len(within))
    slopes = np.linalg.solve(within + ridge * np.eye(len(within)), means.T)
    intercepts = np.log(sizes) - (means.T * slopes).sum(axis=0) / 2
    slopes, intercepts = slopes.astype(np.float32), intercepts.astype(np.float32)
    agreeing = np.mean((points @ slopes + intercepts).argmax(axis=1) == shares.argmax(axis=1))
    return Discriminant(slopes, intercepts, float(agreeing) ** 4)
