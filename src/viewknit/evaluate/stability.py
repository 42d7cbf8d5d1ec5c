"""Whether clusters come back when a method sees other samples of the same population."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from viewknit.estimators.settings import check, whole
from viewknit.evaluate.metrics import ari
from viewknit.graph.components import indicators
from viewknit.runtime import InputError, check_memory
from viewknit.runtime.progress import listening, track
from viewknit.views import Views

RESAMPLES = 10
# The share of distinct samples in a bootstrap. Its copies are left out: as each other's nearest
# neighbours, they would tear any graph apart.
SHARE = 1 - np.exp(-1)


@dataclass(frozen=True)
class Stability:
    """A clustering beside its refits. A value that no resample could measure is NaN.

    Attributes
    ----------
    recovery : ndarray of shape (n_clusters,)
        The Jaccard index of each cluster with its best match in a refit; the mean over refits.
    consensus : ndarray of shape (n_clusters, n_clusters)
        The chance that a refit puts a sample of one cluster with a sample of the other.
    samples : ndarray of shape (n_samples,)
        The chance that a refit puts each sample with another of its own cluster.
    ari : float
        The mean ARI between the clustering and its refits.
    """

    recovery: np.ndarray
    consensus: np.ndarray
    samples: np.ndarray
    ari: float

    def table(self) -> pd.DataFrame:
        """By cluster: `recovery`, then its consensus with each cluster, under that one's number."""
        table = pd.DataFrame(self.consensus).rename_axis("cluster")
        table.insert(0, "recovery", self.recovery)
        return table


def stability(model: Any, views: Views, resamples: int = RESAMPLES, seed: int = 0) -> Stability:
    """Refit a clusterer on resamples of its training `views`, and see which clusters come back.

    Each refit sees 63% of the samples, with their batches, positions and the edges among them. It
    has a seed of its own, and the model's settings, kinds and number of clusters.

    Returns
    -------
    Stability

    Raises
    ------
    InputError
        If the model finds no clusters, has another number of samples, or cannot fit a resample.

    References
    ----------
    Hennig, "Cluster-wise assessment of cluster stability", 2007.

    Examples
    --------
    >>> import viewknit as vk
    >>> views = vk.datasets.large(300, n_classes=4).views
    >>> found = stability(vk.FusedClustering(4, random_state=0).fit(views), views, resamples=3)
    >>> bool(found.recovery.min() > 0.9), found.consensus.shape
    (True, (4, 4))
    """
    result = model.result()
    if result.labels is None:
        raise InputError(f"stability is about clusters, and a {type(model).__name__} finds none")
    if len(views) != len(result):
        raise InputError(f"the model was fitted on {len(result):,} samples, not on {views}")
    check("resamples", resamples, whole())
    template = clone(model).set_params(n_clusters=int(result.labels.max()) + 1, verbose=False)
    if result.kinds and hasattr(template, "kinds"):
        template.set_params(kinds={name: result.kinds[name] for name in views.table_names})

    def refit(own_seed: int) -> np.ndarray:
        # In order, the rows of a Dask array stay on their workers.
        rows, labels = np.sort(resample(len(views), own_seed)), np.full(len(views), -1)
        # The fit itself has said all that there is to say about these data.
        with warnings.catch_warnings(action="ignore"), listening(lambda *_: None):
            try:
                labels[rows] = template.set_params(random_state=own_seed).fit_predict(views[rows])
            except InputError as error:
                raise InputError(f"on a resample of {len(rows):,} samples: {error}") from error
        return labels

    seeds = np.random.default_rng(seed).integers(2**31, size=resamples).tolist()
    return measure(result.labels, map(refit, track(seeds, "refitting on resamples")))


def resample(n: int, seed: int) -> np.ndarray:
    """The rows that one refit sees, in a random order."""
    return np.random.default_rng([seed, 2]).permutation(n)[: int(np.ceil(SHARE * n))]


def measure(labels: np.ndarray, refits: Iterable[np.ndarray]) -> Stability:
    """`labels` beside other clusterings of the same rows. A row at -1 on either side is left out.

    Pairs of samples are counted from the table of clusters against a refit's, and never listed.
    """
    count = max(0, int(labels.max())) + 1
    check_memory(40.0 * count**2, f"the consensus between {count:,} clusters")
    # Each holds a sum, and the number of its terms.
    recovery, consensus = np.zeros((2, count)), np.zeros((2, count, count))
    samples, scores = np.zeros((2, len(labels))), []
    for refit in refits:
        if not len(rows := np.flatnonzero((labels >= 0) & (refit >= 0))):
            continue
        own, other = labels[rows], pd.factorize(refit[rows])[0]
        shared = (indicators(own, count).T.astype(float) @ indicators(other)).toarray()
        sizes = shared.sum(axis=1)
        jaccard = shared / (sizes[:, None] + shared.sum(axis=0) - shared)
        recovery += [jaccard.max(axis=1), sizes > 0]
        consensus += np.array([shared @ shared.T, np.outer(sizes, sizes)]) - np.diag(sizes)
        samples[:, rows] += [shared[own, other] - 1, sizes[own] - 1]
        scores.append(ari(own, other))
    with np.errstate(invalid="ignore"):
        means = [total / terms for total, terms in (recovery, consensus, samples)]
    return Stability(means[0], means[1], means[2], float(pd.Series(scores, dtype=float).mean()))
