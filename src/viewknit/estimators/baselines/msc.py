"""The estimator for MSC."""

from typing import ClassVar

from viewknit.estimators.baselines.base import Baseline, pair_bytes
from viewknit.estimators.baselines.complete import CompleteViews
from viewknit.estimators.settings import Rule, number, optional
from viewknit.solvers.baselines.common import Solution
from viewknit.solvers.baselines.msc import msc
from viewknit.views import Views


class MSC(Baseline):
    """Spectral clustering of a low-rank random walk.

    It holds several n × n matrices, and refuses an input for which they do not fit.

    Parameters
    ----------
    n_clusters : int
    sparsity : float or None
        λ, the price of each view's errors. None means 1 / (m√n), for m views of n samples.
    max_iter : int
    random_state, n_jobs, verbose

    Attributes
    ----------
    labels_, embedding_, objective_

    References
    ----------
    Xia, Pan, Du and Yin, AAAI 2014, where it is called RMSC.

    Examples
    --------
    >>> import numpy as np, viewknit as vk
    >>> np.bincount(vk.MSC(4, random_state=0).fit_predict(vk.datasets.large(80, n_classes=4).views))
    array([20, 20, 20, 20])
    """

    sparsity: float | None = None
    max_iter: int = 50
    _rules: ClassVar[dict[str, Rule]] = {"sparsity": optional(number())}

    def memory_needed(self, views: Views) -> float:
        pairs = pair_bytes("MSC", len(views), 12 * len(views.names) + 48, "CoregSC")
        return max(pairs, super().memory_needed(views))

    def _solve(self, inputs: CompleteViews) -> Solution:
        views = inputs.coordinates
        sparsity = len(views[0]) ** -0.5 / len(views) if self.sparsity is None else self.sparsity
        return msc(views, self.n_clusters, sparsity, self.max_iter, self._seed())
