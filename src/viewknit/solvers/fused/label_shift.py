"""Weights for labels that fell unevenly on the classes.

People label all of a class that is easy to tell, and a handful of the others. A rule that takes
those counts for the classes' sizes lets the first swamp the rest.
"""

from dataclasses import replace

import numpy as np
from scipy.special import rel_entr, softmax

from viewknit.solvers.fused.known import Known
from viewknit.solvers.fused.learners import fit_ridge
from viewknit.solvers.fused.spread import SHARPNESS

# For groups of features that each have a mean squared length of 1.
RIDGE = 1.0
# Enough to settle where the classes can be told apart. Where they cannot, the start stands.
UNMIXING_ROUNDS = 30


def label_worth(counts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The weight of one label of each class, from their `counts` and the classes' `sizes`.

    A class's share of the weight is held between an even share and its share of the samples, so
    labels drawn at random, or so many a class, stay as they are. The weights sum to the effective
    number of labels (Kish, 1965).
    """
    even, fair = 1 / len(sizes), sizes / sizes.sum()
    low, high = fair.clip(max=even), fair.clip(min=even)
    scales = np.sort(np.r_[low / counts, high / counts])
    scale = np.interp(1, np.outer(scales, counts).clip(low, high).sum(axis=1), scales)
    worth = (scale * counts).clip(low, high) / counts
    return (worth * (counts @ worth) / (counts @ worth**2)).astype(np.float32)


def weighed(known: Known, features: np.ndarray) -> Known:
    """`known` with its weights. `features` has a row for each landmark.

    A rule that treats all classes alike guesses the unlabelled ones. Its guesses are then unmixed
    by how it confuses held-out labels (Lipton, Wang and Smola, 2018), starting from the counts.
    """
    counts = np.bincount(known.codes, minlength=known.n_classes).clip(1)
    alike = replace(known, worth=label_worth(counts, np.ones(len(counts))))
    slopes, intercepts, held_out = fit_ridge(features[known.rows], alike, RIDGE)
    unlabelled = np.delete(features @ slopes + intercepts, known.rows, axis=0)
    guessed = softmax(SHARPNESS * unlabelled, axis=1).sum(axis=0)
    confusion = known.targets.T @ softmax(SHARPNESS * held_out, axis=1) / counts[:, None]
    sizes = counts
    for _ in range(UNMIXING_ROUNDS):
        sizes = sizes * (confusion @ (guessed / (sizes @ confusion + 1e-9)))
    sizes = counts * (1 + sizes / counts) ** _beyond_chance(counts @ confusion, guessed)
    return replace(known, worth=label_worth(counts, sizes))


def _beyond_chance(labelled: np.ndarray, unlabelled: np.ndarray) -> float:
    """From 0 to 1: the part of the gap between two tallies that random labels would not show."""
    due = (unlabelled + 1e-9) / (unlabelled + 1e-9).sum() * labelled.sum()
    deviance, by_chance = 2 * rel_entr(labelled, due).sum(), len(due) - 1
    return float(1 - by_chance / max(deviance, by_chance))
