"""A clusterer's and a classifier's answers, read in one way and at any level of the tree."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import scipy.sparse as sp

from viewknit.estimators.result import Result
from viewknit.graph.components import indicators
from viewknit.runtime import InputError
from viewknit.solvers.fused.cut import level
from viewknit.views import Views, as_views
from viewknit.views.selection import largest

Value = TypeVar("Value")
NO_LABEL = "(none)"


class Unavailable(InputError):
    """This model has nothing to put in the table or picture that was asked for."""


def needed(value: Value | None, what: str) -> Value:
    if value is None:
        raise Unavailable(f"this model has no {what}")
    return value


@dataclass(frozen=True)
class Branches:
    """Every group of every level, as a set of leaves. Without a tree, each group is one leaf.

    `leaves` is each sample's leaf, or -1. Branches are numbered as in SciPy's linkage format, and
    `children` has a row for each branch that is not a leaf.
    """

    leaves: np.ndarray
    n_leaves: int
    children: np.ndarray

    def __len__(self) -> int:
        return self.n_leaves + len(self.children)

    @cached_property
    def members(self) -> sp.csr_array:
        """Of shape (n_branches, n_leaves), with a 1 for each leaf of a branch."""
        held = [[leaf] for leaf in range(self.n_leaves)]
        for first, second in self.children:
            held.append(held[first] + held[second])
        starts = np.cumsum([0, *map(len, held)])
        return sp.csr_array((np.ones(starts[-1]), np.concatenate(held), starts))

    @cached_property
    def leaf_sizes(self) -> np.ndarray:
        return np.bincount(self.leaves + 1, minlength=self.n_leaves + 1)[1:]

    @cached_property
    def sizes(self) -> np.ndarray:
        return (self.members @ self.leaf_sizes).astype(int)

    @cached_property
    def siblings(self) -> np.ndarray:
        """The root is its own sibling."""
        siblings = np.arange(len(self))
        siblings[self.children] = self.children[:, ::-1]
        return siblings

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each branch, the sum of a value per sample."""
        return self.members @ np.bincount(self.leaves + 1, values, self.n_leaves + 1)[1:]

    def counts(self, codes: np.ndarray, n_codes: int) -> sp.csr_array:
        """For each branch, how many of its samples have each code."""
        by_leaf = indicators(self.leaves, self.n_leaves).T @ indicators(codes, n_codes)
        return sp.csr_array(self.members @ by_leaf, dtype=int)


@dataclass(frozen=True)
class Groups:
    """One level. `codes` index `names`, with -1 for no label. `nodes` are the groups' branches."""

    result: Result
    names: np.ndarray
    codes: np.ndarray
    branches: Branches
    nodes: np.ndarray

    @classmethod
    def of(cls, result: Result, k: int | None = None) -> "Groups":
        names, codes = needed(result.groups, "clusters or labels")
        if result.linkage is None or result.leaves is None:
            if k is not None and k != len(names):
                raise Unavailable("this model has no tree of clusters, so k cannot be chosen")
            flat = Branches(codes, len(names), np.zeros((0, 2), int))
            return cls(result, names, codes, flat, np.arange(len(names)))
        tree = Branches(result.leaves, len(result.linkage) + 1, result.linkage[:, :2].astype(int))
        return cls(result, names, codes, tree, names).at(len(names) if k is None else k)

    def at(self, k: int) -> "Groups":
        """Another level of the same tree, numbered as `cut(k)` is."""
        tree = self.branches
        clusters = level(needed(self.result.linkage, "tree"), tree.leaves, k)
        nodes = np.setdiff1d(np.arange(len(tree) + 1 - k), tree.children[: tree.n_leaves - k])
        order = np.argsort(clusters[tree.members.indices[tree.members.indptr[nodes]]])
        return Groups(self.result, np.arange(k), clusters[tree.leaves], tree, nodes[order])

    def __len__(self) -> int:
        return len(self.names)

    @property
    def noun(self) -> str:
        return "cluster" if self.result.classes is None else "label"

    @property
    def is_fitted_level(self) -> bool:
        return self.result.linkage is None or len(self) == self.result.n_clusters

    @property
    def sizes(self) -> np.ndarray:
        return self.branches.sizes[self.nodes]

    @property
    def given(self) -> np.ndarray:
        given = self.result.given
        return np.zeros(len(self.codes), bool) if given is None else given

    @property
    def index(self) -> pd.Index:
        return pd.Index(self.names, name=self.noun)

    def ids(self, rows: Any) -> pd.Index:
        if self.result.ids is None:
            return pd.Index(np.arange(len(self.codes))[rows], name="row")
        return pd.Index(self.result.ids[rows], name="id")

    def named(self, codes: np.ndarray) -> pd.Categorical:
        return pd.Categorical.from_codes(codes, self.names)

    def largest(self, count: int) -> np.ndarray:
        """The codes of the `count` largest groups, in their own order."""
        return largest(self.sizes, count)


def sample_rows(result: Result, count: int) -> np.ndarray:
    """Up to `count` placed rows, in order.

    Half are drawn evenly. The rest are shared equally among the groups and among the leaves, so
    that rare ones show.
    """
    rows = np.flatnonzero(~result.unplaced)
    if len(rows) <= count:
        return rows
    codes = needed(result.groups, "clusters or labels")[1]
    chances = np.full(len(rows), 2 / len(rows))
    for strata in (codes, codes if result.leaves is None else result.leaves):
        sizes = np.bincount(strata[rows] + 1)
        chances += 1 / (np.count_nonzero(sizes) * sizes[strata[rows] + 1])
    keys = np.random.default_rng(0).random(len(rows)) / chances
    return np.sort(rows[np.argpartition(keys, count)[:count]])


def training_views(result: Result, data: Any) -> Views:
    """`data` as `Views`, if it is what the model was fitted on."""
    views = as_views(data)
    if views.names != result.view_names or len(views) != len(result):
        raise InputError(
            f"the model was fitted on {len(result):,} samples in the views "
            f"{list(result.view_names)}, not on {views}"
        )
    if not (views.ids is None or result.ids is None or np.array_equal(views.ids, result.ids)):
        raise InputError("these views hold other ids, or another order, than the model's own")
    return views
