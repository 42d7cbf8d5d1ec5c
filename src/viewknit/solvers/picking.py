"""Choosing the samples to label next."""

import numpy as np

from viewknit.views.matrices import squared_norms

# The picks come from the least sure samples, so many for each pick.
CANDIDATES = 10


def pick(points: np.ndarray, unsure: np.ndarray, n: int) -> np.ndarray:
    """`n` rows that are unsure and unlike each other, most useful first.

    The least sure alone are often odd, or all alike. So they are clustered by k-means, weighted by
    how `unsure` each is, and the one nearest each centre is picked (Zhdanov, 2019).
    """
    from sklearn.cluster import KMeans  # slow to import, for every report

    rows = np.argsort(-unsure, kind="stable")[: CANDIDATES * n]
    distinct = np.sort(np.unique(points[rows], axis=0, return_index=True)[1])
    if len(distinct) <= n:
        return np.r_[rows[distinct], np.delete(rows, distinct)][:n]
    points, weights = points[rows], unsure[rows] + 1e-9
    means = KMeans(n, n_init=1, random_state=0).fit(points, sample_weight=weights)
    away = squared_norms(points - means.cluster_centers_[means.labels_])
    order = np.lexsort([away, means.labels_])
    groups, firsts = np.unique(means.labels_[order], return_index=True)
    worth = np.bincount(means.labels_, weights)[groups]
    return rows[order[firsts][np.argsort(-worth, kind="stable")]]
