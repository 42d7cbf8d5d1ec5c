"""The features that set each group apart: effect = (μ_in − μ_out) / √((σ²_in + σ²_out) / 2)."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from viewknit.graph.components import indicators
from viewknit.report.features import Features
from viewknit.report.groups import Branches
from viewknit.runtime.threads import blocks, thread_map
from viewknit.views.matrices import dense, values_of, with_values
from viewknit.views.selection import first_of_each

BLOCK_VALUES = 500_000
# Cohen's small effect.
SMALLEST_EFFECT = 0.2
# A perfect split has no spread, and would have an infinite effect.
LARGEST_EFFECT = 10
MEASURES = ("effect", "log2_fold_change", "inside", "outside", "share_inside", "share_outside")


class Moments(NamedTuple):
    """Each has a row per group and a column per feature. `share` is that of values above 0."""

    n: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    share: np.ndarray


class LeafSums:
    """Sums over each leaf, from which the moments of any set of leaves follow."""

    def __init__(self, features: Features, tree: Branches, columns: np.ndarray) -> None:
        table, leaves = features.take(columns), tree.leaves[features.rows]
        members = indicators(leaves, tree.n_leaves).T.tocsr()

        def summed(values: np.ndarray) -> np.ndarray:
            return dense(members @ with_values(table, values.astype(float, copy=False)))

        values, drawn = values_of(table).astype(float), members.sum(axis=1)[:, None]
        gaps, above = np.isnan(values), summed(values > 0)
        counts = drawn - (summed(gaps) if gaps.any() else np.zeros((1, len(columns))))
        self.origin: Any = 0.0
        if not sp.issparse(table):
            # Squares of values far from 0, such as timestamps, would swamp their spread.
            self.origin = np.nan_to_num(np.fmin.reduce(values, axis=0))
            values -= self.origin
        values[gaps] = 0
        # Small leaves are sampled more densely, so each drawn row stands for so many of its leaf.
        stands_for = tree.leaf_sizes[:, None] / drawn.clip(1)
        weighted = (
            stands_for * part for part in (counts, summed(values), summed(values**2), above)
        )
        self.sums = np.hstack([counts, *weighted])

    def moments(self, sums: np.ndarray) -> Moments:
        count, weight, first, second, above = np.hsplit(sums, 5)
        share = 1 / np.where(count > 0.5, weight, np.nan)
        mean = first * share
        return Moments(count, mean + self.origin, (second * share - mean**2).clip(0), above * share)


def profiles(features: Features, tree: Branches, nodes: np.ndarray, columns: np.ndarray) -> Moments:
    """The moments of these columns in each of the branches `nodes`."""
    leaves = LeafSums(features, tree, columns)
    return leaves.moments(tree.members[nodes] @ leaves.sums)


def effects_against_rest(
    features: Features, tree: Branches, nodes: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Every effect of these columns, however small, of shape (n_nodes, n_columns)."""
    leaves = LeafSums(features, tree, columns)
    sums = tree.members[nodes] @ leaves.sums
    return _effects(leaves.moments(sums), leaves.moments(leaves.sums.sum(axis=0) - sums), 0)


def markers(
    features: Features, tree: Branches, nodes: np.ndarray, top: int, against: tuple[str, ...]
) -> pd.DataFrame:
    """Up to `top` markers of each branch, strongest first, against "rest" or "sibling" or both.

    Returns
    -------
    DataFrame
        `against`, `group` (a position in `nodes`), `column` and the `MEASURES`.
    """
    columns, members = features.candidates(), tree.members[nodes]
    # The largest of m standard normal deviates is about √(2 log m).
    chance = 1 + np.sqrt(2 * np.log(len(columns) + 1))
    signed = bool((values_of(features.values) < 0).any())

    def shortlist(block: slice) -> pd.DataFrame:
        leaves = LeafSums(features, tree, columns[block])
        inside, found = leaves.moments(sums := members @ leaves.sums), []
        for name in against:
            if name == "rest":
                outside = leaves.moments(leaves.sums.sum(axis=0) - sums)
            else:
                outside = leaves.moments(tree.members[tree.siblings[nodes]] @ leaves.sums)
            effects = _effects(inside, outside, chance)
            at = _strongest(effects if features.only_raised else abs(effects), top)
            pair = (Moments(*(part[at] for part in side)) for side in (inside, outside))
            where = {"against": name, "group": at[0], "column": columns[block][at[1]]}
            measures = _measures(features, signed, *pair)
            found.append(pd.DataFrame(where | {"effect": effects[at]} | measures))
        return pd.concat(found)

    height = 5 * len(nodes) + (0 if sp.issparse(features.values) else len(features.rows))
    found = pd.concat(thread_map(shortlist, blocks(len(columns), max(1, BLOCK_VALUES // height))))
    found = found.iloc[np.lexsort([found["column"], -found["effect"].abs(), found["group"]])]
    return found.groupby(["against", "group"]).head(top).reset_index(drop=True)


def _effects(inside: Moments, outside: Moments, chance: float) -> np.ndarray:
    """0 for those within `chance` standard errors."""
    gap = inside.mean - outside.mean
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = (inside.variance + outside.variance) / 2 + (gap / LARGEST_EFFECT) ** 2
        error = np.maximum(inside.variance, outside.variance) / inside.n
        error += outside.variance / outside.n
        # Rounding leaves a constant column with a gap in its last digits.
        real = (gap**2 > chance**2 * error) & (abs(gap) > 1e-12 * abs(inside.mean))
        return np.where(real, gap / np.sqrt(spread), 0)


def _strongest(strengths: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of each row's `top` values, if they are large enough to list."""
    rows, columns = np.nonzero(strengths >= SMALLEST_EFFECT)
    kept = first_of_each(np.argsort(-strengths[rows, columns], kind="stable"), rows, top)
    return rows[kept], columns[kept]


def _measures(
    features: Features, signed: bool, inside: Moments, outside: Moments
) -> dict[str, np.ndarray]:
    """All follow from the same two means as the effect, so none can contradict it."""
    means = np.array([inside.mean, outside.mean])
    shares = np.array([inside.share, outside.share]).clip(0, 1)
    if features.logged:
        # One count among all the samples keeps the fold change of an absent gene finite.
        fold = np.log2(np.divide(*(np.expm1(means.clip(0)) + 1 / len(features.rows))))
    elif signed or features.kind == "logged":
        fold = np.full(len(inside.mean), np.nan)
    else:
        fold = np.log2(np.divide(*np.where(means > 0, means, np.nan)))
    if not features.logged:
        shares[:] = np.nan
    return dict(zip(MEASURES[1:], (fold, *means, *shares), strict=True))
