"""Data and measures for the tests of preparation."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import viewknit as vk
from viewknit.views.prepare import fit_preparations


def counts(rng, genes=700, level=1.0, n=180):
    """Three groups in turn, apart in a tenth of the genes, at unequal depths."""
    folds = np.exp(1.3 * rng.normal(size=(3, genes)) * (rng.random((3, genes)) < 0.15))
    means = level * rng.lognormal(0, 1.5, genes) * folds[np.arange(n) % 3]
    means *= rng.lognormal(0, 0.5, (n, 1)) * rng.gamma(10, 0.1, means.shape)
    return rng.poisson(means)


def coordinates(data, view=0, labels=None):
    views = data if isinstance(data, vk.Views) else vk.Views(data)
    fitted = fit_preparations(views.features, views.present, views.descriptions, labels=labels)
    return fitted[view].transform(views.features[view], views.present[:, view])


def likeness(first, second):
    """1 if one set of centred points is a rotation of the other, and 0 if they are unrelated."""
    first, second = (points - points.mean(axis=0) for points in (first, second))
    sizes = np.linalg.norm(first.T @ first) * np.linalg.norm(second.T @ second)
    return np.linalg.norm(first.T @ second) ** 2 / sizes


def recovered(points, groups):
    found = KMeans(len(set(groups)), n_init=15, random_state=0).fit_predict(points)
    return adjusted_rand_score(groups, found)
