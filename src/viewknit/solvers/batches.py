"""Taking the batches' effects out of each view's coordinates.

Samples are shared softly among K anchors, by all their views together. In each view,

    x = μₖ + gᵦ + δₖᵦ + ε        g ~ N(0, γ²),  δ ~ N(0, τ²),  ε ~ N(0, σ²)

for anchor k and batch b, and g + δ is subtracted. As in Harmony (Korsunsky and others, 2019), the
effects come from comparing batches within anchors, so unequal mixtures are not mistaken for them.
Unlike Harmony, nothing rewards an anchor for mixing its batches. Only g, which moves a batch as a
whole and so cannot merge two of its groups, is iterated. The variances are estimated, so batches
that have no effect get none. A new batch is fitted against the stored μ, as in Symphony (Kang and
others, 2021).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from viewknit.graph.components import indicators
from viewknit.graph.weights import unit_sums
from viewknit.runtime import InputError, saved
from viewknit.runtime.threads import thread_map
from viewknit.solvers.kmeans import kmeans_starts
from viewknit.solvers.mixing import mixing
from viewknit.views.matrices import squared_norms, unit_rows
from viewknit.views.selection import first_of_each

# One anchor for so many samples, up to the most: enough that each batch is seen in each.
ANCHOR_SIZE, MOST_ANCHORS = 30, 100
# A cosine that is lower by this makes an anchor e times less likely. It is Harmony's width.
TEMPERATURE = 0.05
ROUNDS = 6
# A batch has company in an anchor unless the others are this many times rarer there.
RARER = 10
# Axes with more than this share of the top variance count about alike in finding anchors.
WHITENING_RIDGE = 0.25
# A batch's effect is learned from at least so many of its samples, if it has them.
BATCH_ROWS = 100
# γ² is at least this share of σ², so that a new batch can differ though the known ones did not.
LEAST_SHIFT = 0.1

Points = Sequence[np.ndarray]


@saved
@dataclass(frozen=True)
class ViewEffects:
    """One view: `shifts` g by batch, `local` δ by batch and anchor, and `means` μ by anchor.

    Anchors are found by the cosine of (x − g − origin) · scale with `directions`.
    """

    origin: np.ndarray
    scale: np.ndarray
    directions: np.ndarray
    means: np.ndarray
    shifts: np.ndarray
    local: np.ndarray
    noise: float
    shift_variance: float

    @classmethod
    def start(cls, points: np.ndarray, shifts: np.ndarray, n_anchors: int) -> "ViewEffects":
        """With only the `shifts` known, which may be as large as the points' whole spread."""
        local = np.zeros((len(shifts), n_anchors, points.shape[1]), np.float32)
        zeros, spread = local[0], float(points.var(axis=0).sum())
        return cls(zeros[0], zeros[0], zeros, zeros, shifts, local, 1.0, spread)

    def on_sphere(self, points: np.ndarray, codes: np.ndarray) -> np.ndarray:
        return unit_rows((points - self.shifts[codes] - self.origin) * self.scale)


@saved
@dataclass(frozen=True)
class Correction:
    """The effects of the batches in `names`, in each table, and their `mixing` before and after."""

    names: list[str]
    views: list[ViewEffects]
    mixing: dict[str, float] | None = None

    def codes(self, batch: pd.Categorical | None, n: int) -> np.ndarray:
        """Each sample's position in `names`, or −1. Without a batch, all are of one new one."""
        batch = _named(batch, n)
        return np.r_[pd.Index(self.names).get_indexer(batch.categories), 0][batch.codes]

    def __call__(self, points: Points, present: np.ndarray, codes: np.ndarray) -> list[np.ndarray]:
        """Each view's `points` less their batch's effect. Rows that are not `present` stay zero."""
        shares = _shares(self.views, points, present, codes)
        corrected = [view.copy() for view in points]
        for batch, rows in _by_batch(codes):
            for view, effects, has in zip(corrected, self.views, present.T, strict=False):
                effect = effects.shifts[batch] + shares[rows] @ effects.local[batch]
                view[rows] -= effect * has[rows, None]
        return corrected

    def new_rows(self, batch: pd.Categorical | None, n: int, most: int) -> np.ndarray:
        """About `most` rows, in order, from which to learn the batches that are not in `names`."""
        codes = np.where(self.codes(batch, n) < 0, _named(batch, n).codes, -1)
        each = max(BATCH_ROWS, most // max(1, len(np.unique(codes[codes >= 0]))))
        return np.sort(first_of_each(np.random.default_rng(0).permutation(n), codes, each))

    def extended(
        self, points: Points, present: np.ndarray, batch: pd.Categorical | None
    ) -> "Correction":
        """With the effects of these new batches too. The anchors and the known batches stay."""
        batch = _named(batch, len(present)).remove_unused_categories()
        count, codes = len(batch.categories), batch.codes.astype(int)
        views = [_without_effects(effects, count) for effects in self.views]
        for _ in range(ROUNDS):
            shares = _shares(views, points, present, codes)
            each = zip(views, points, present.T[..., None], strict=False)
            views = [_refitted(*view, codes, shares, True) for view in each]
        # Only g is subtracted: δ would pull a type that is new onto the nearest known one.
        views = [replace(effects, local=np.zeros_like(effects.local)) for effects in views]
        pairs = zip(self.views, views, strict=True)
        return Correction(
            [*self.names, *batch.categories], [_with_batches(*pair) for pair in pairs]
        )


def _shares(
    views: Sequence[ViewEffects], points: Points, present: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    """Each anchor's share of each sample, by the mean cosine over the views that it has."""
    weights = present[:, : len(views)].astype(np.float32)
    weights /= TEMPERATURE * weights.sum(axis=1, keepdims=True).clip(1)
    each = zip(views, points, weights.T, strict=False)
    sphere = np.hstack(
        [effects.on_sphere(x, codes) * weight[:, None] for effects, x, weight in each]
    )
    logits = sphere @ np.hstack([effects.directions for effects in views]).T
    logits -= logits.max(axis=1, keepdims=True)
    return unit_sums(np.exp(logits, out=logits))


def _named(batch: pd.Categorical | None, n: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.zeros(n, int), [""]) if batch is None else batch


def _by_batch(codes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    order = np.argsort(codes, kind="stable")
    batches, starts = np.unique(codes[order], return_index=True)
    return zip(batches, np.split(order, starts[1:]), strict=True)


def _without_effects(effects: ViewEffects, count: int) -> ViewEffects:
    local = np.zeros((count, *effects.means.shape), np.float32)
    return replace(effects, shifts=local[:, 0].copy(), local=local)


def _with_batches(known: ViewEffects, new: ViewEffects) -> ViewEffects:
    shifts, local = np.vstack([known.shifts, new.shifts]), np.vstack([known.local, new.local])
    return replace(known, shifts=shifts, local=local)


def _refitted(
    effects: ViewEffects,
    points: np.ndarray,
    has: np.ndarray,
    codes: np.ndarray,
    shares: np.ndarray,
    anchored: bool,
) -> ViewEffects:
    """The posterior means of g and δ given the `shares`; and μ and the variances unless `anchored`.

    A cell is one batch's samples in one anchor. Its mean has the variance τ² + σ² / count.
    """
    counts, sums = np.zeros(effects.local.shape[:2]), np.zeros(effects.local.shape)
    fitted = 0.0
    for batch, rows in _by_batch(codes):
        own = shares[rows] * has[rows]
        counts[batch], sums[batch] = own.sum(axis=0), own.T @ points[rows]
        # The degrees of freedom that the cells' means take: all of a sample that is alone in one.
        fitted += squared_norms(own.T) @ (1 / (counts[batch] + 1e-9))
    if counts.sum() < 0.5:
        return effects
    counts += 1e-9
    cells, means, noise = sums / counts[..., None], effects.means, effects.noise
    if not anchored:
        squares = squared_norms(points).sum(dtype=float)
        unexplained = squares - (sums * cells).sum()
        freedom = max(counts.sum() - fitted, 1)
        noise = max(unexplained / freedom, 1e-6 * squares / counts.sum(), 1e-30)
    spread, prior = LEAST_SHIFT * noise, max(effects.shift_variance, LEAST_SHIFT * noise)
    for _ in range(3):
        weights = 1 / (spread + noise / counts)
        totals = weights.sum(axis=1, keepdims=True) + 1 / prior
        weighted = weights[..., None] * cells
        if not anchored:
            # Least squares for μ, with g eliminated.
            system = np.diag(weights.sum(axis=0)) - weights.T @ (weights / totals)
            pull = weighted.sum(axis=0) - weights.T @ (weighted.sum(axis=1) / totals)
            means = np.linalg.solve(system + 1e-9 * np.eye(len(system)) / noise, pull)
        shifts = (weighted.sum(axis=1) - weights @ means) / totals
        misfits = cells - means - shifts[:, None]
        free = np.ones_like(weights) if anchored else 1 - weights / weights.sum(axis=0)
        excess = weights**2 * (np.square(misfits).sum(axis=2) - free * noise / counts)
        spread = max(excess.sum() / ((weights**2 * free).sum() + 1e-30), 1e-6 * noise)
    if not anchored:
        # An anchor stays with the batches that fill it, so a group of one batch is not moved.
        drift = (counts[..., None] * misfits).sum(axis=0) / counts.sum(axis=0)[:, None]
        means, misfits = means + drift, misfits - drift
        prior = float(np.average(squared_norms(shifts), weights=counts.sum(axis=1)))
    local = (spread / (spread + noise / counts))[..., None] * misfits
    return replace(
        effects,
        means=means.astype(np.float32),
        shifts=shifts.astype(np.float32),
        local=local.astype(np.float32),
        noise=float(noise),
        shift_variance=float(prior),
    )


def _redirected(
    effects: ViewEffects, points: np.ndarray, has: np.ndarray, codes: np.ndarray, shares: np.ndarray
) -> ViewEffects:
    """With each anchor in the mean direction of its samples."""
    return replace(
        effects, directions=unit_rows(shares.T @ (effects.on_sphere(points, codes) * has))
    )


def _reframed(
    effects: ViewEffects, points: np.ndarray, has: np.ndarray, codes: np.ndarray
) -> ViewEffects:
    """With the origin and scale that suit the points once they are shifted."""
    shifted = (points - effects.shifts[codes])[has[:, 0]] if has.any() else points
    variances = shifted.var(axis=0)
    scale = (variances + WHITENING_RIDGE * variances.max() + np.float32(1e-30)) ** -0.5
    return replace(effects, origin=shifted.mean(axis=0), scale=scale)


def fit_correction(
    points: Points, present: np.ndarray, batch: pd.Categorical, seed: int
) -> Correction:
    """Learn each batch's effect on each view.

    Parameters
    ----------
    points : sequence of ndarray of shape (n_samples, n_dimensions)
        Each table's coordinates, with zeros where a sample lacks it.
    present : ndarray of bool, shape (n_samples, at least n_tables)
    batch : Categorical of shape (n_samples,)
    seed : int

    Raises
    ------
    InputError
        If there is no table to correct.
    """
    if not points:
        raise InputError("batches are corrected in tables, and there are only networks")
    codes, names = batch.codes.astype(int), list(batch.categories)
    still = [np.zeros((len(names), view.shape[1]), np.float32) for view in points]
    views, counts = _fit_from(still, points, present, codes, seed)
    # A shift as wide as the gaps between groups leaves a batch alone in its anchors, or among many
    # small batches with just the few that lie nearest. It is then tried from its mean, and stays
    # there if it turns out to hold most of what the others hold.
    trying = (_overlaps(counts, RARER) < 0.5) | (_company(counts) < 0.5 - 1 / len(names))
    while len(names) > 1 and trying.any():
        triples = zip(views, points, present.T, strict=False)
        starts = [_centred(*triple, codes, trying) for triple in triples]
        moved, counts = _fit_from(starts, points, present, codes, seed)
        if (matched := _overlaps(counts, 1) > 0.5)[trying].all():
            views = moved
            break
        trying &= matched
    after, measured = Correction(names, views)(points, present, codes), {}
    for moment, tables in (("before", points), ("after", after)):
        each = zip(tables, present.T, strict=False)
        measured[moment] = float(
            np.mean([mixing(x[has], codes[has]) for x, has in each if has.any()])
        )
    return Correction(names, views, measured)


def _fit_from(
    shifts: Points, points: Points, present: np.ndarray, codes: np.ndarray, seed: int
) -> tuple[list[ViewEffects], np.ndarray]:
    """The effects that these first `shifts` lead to, and each batch's count in each anchor."""
    count = int(np.clip(len(codes) // ANCHOR_SIZE, 1, MOST_ANCHORS))
    held = present.T[: len(points), :, None]
    views = [ViewEffects.start(*pair, count) for pair in zip(points, shifts, strict=True)]

    def each(step: Callable[..., Any], *more: Any) -> list[Any]:
        return thread_map(
            lambda v: step(views[v], points[v], held[v], codes, *more), range(len(views))
        )

    for round_ in range(ROUNDS):
        views = each(_reframed)
        if not round_:
            joined = np.hstack(each(lambda e, x, has, codes: e.on_sphere(x, codes) * has))
            shares = indicators(kmeans_starts(joined, count, seed, 1, ROUNDS)[0]).toarray()
        views = each(_redirected, shares)
        shares = _shares(views, points, present, codes)
        views = each(_refitted, shares, False)
    return views, indicators(codes, len(shifts[0])).T @ shares


def _overlaps(counts: np.ndarray, slack: float) -> np.ndarray:
    """The part of each batch that the others match, though they be `slack` times rarer there."""
    own, others = unit_sums(counts), unit_sums(counts.sum(axis=0) - counts)
    return np.minimum(own, slack * others).sum(axis=1)


def _company(counts: np.ndarray) -> np.ndarray:
    """The share of the other batches, by size, that each batch meets in its anchors."""
    sizes = counts.sum(axis=1, keepdims=True)
    due = sizes * counts.sum(axis=0) / counts.sum()
    # A batch is not missed where less than one of its samples was due.
    there = sizes * ((RARER * counts > due) | (due < 1))
    met = (there.sum(axis=0) - there) / (sizes.sum() - sizes).clip(1e-9)
    return (unit_sums(counts) * met).sum(axis=1)


def _centred(
    effects: ViewEffects, points: np.ndarray, has: np.ndarray, codes: np.ndarray, which: np.ndarray
) -> np.ndarray:
    """The shifts, with those of the batches `which` set to put their means on the others'."""
    members = indicators(np.where(has, codes, -1), len(which)).T
    means = members @ points / members.sum(axis=1).clip(1)[:, None]
    rest = has & ~which[codes]
    target = (points - effects.shifts[codes])[rest].mean(axis=0) if rest.any() else 0
    moving = which & (members.sum(axis=1) > 0)
    return np.where(moving[:, None], means - target, effects.shifts).astype(np.float32)


def corrected(
    correction: Correction | None, points: Points, present: np.ndarray, batch: pd.Categorical | None
) -> list[np.ndarray]:
    """Tables that are wholly in memory, less the effects of their batches, known or new."""
    if correction is None:
        return list(points)
    n = len(present)
    if len(rows := correction.new_rows(batch, n, n)):
        new = None if batch is None else batch[rows]
        correction = correction.extended([view[rows] for view in points], present[rows], new)
    return correction(points, present, correction.codes(batch, n))
