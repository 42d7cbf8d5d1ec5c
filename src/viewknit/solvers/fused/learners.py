"""Rules learned from the labels alone, whose capacity grows with them.

Each is a ridge regression of the classes' indicators. Each fit gives a rule for any sample, and
every labelled sample's scores as they would be without its own label.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.stats import chi2
from sklearn.metrics.pairwise import rbf_kernel

from viewknit.graph.components import indicators
from viewknit.graph.laplacian import reciprocal, transitions
from viewknit.graph.propagation import threaded_product
from viewknit.runtime import saved
from viewknit.runtime.threads import blocks
from viewknit.solvers.fused.known import Known
from viewknit.solvers.fused.place import Block
from viewknit.views import Matrix
from viewknit.views.blocks import BLOCK_VALUES, stored_values
from viewknit.views.matrices import squared_norms
from viewknit.views.prepare import Preparation

# The kernel is exp(−decay · d²), for points of mean squared length 1: two at random give 1 / e.
KERNEL_DECAY = 0.5
# Ridges: the variance of a label about its prediction, over the prior variance of a slope.
KERNEL_RIDGE, NETWORK_RIDGE = 0.1, 1.0
# Every labelled sample centres a kernel, up to this many: the cost grows with their square.
MOST_PIVOTS = 1500
# Conjugate gradient steps. Later ones fit only what the ridge would shrink away.
COLUMN_STEPS = 15
# A table's rule learns from as many rows as keep stored values × classes below this.
COLUMN_WORK = 100_000_000


@saved
@dataclass(frozen=True)
class KernelRule:
    """Gaussian kernels around labelled samples: in the joined views if `wide`, or the embedding."""

    pivots: np.ndarray
    decay: float
    wide: bool
    slopes: np.ndarray
    intercepts: np.ndarray

    def __call__(self, block: Block) -> np.ndarray:
        points = block.joined if self.wide else block.placement.embedding
        strips = blocks(len(points), BLOCK_VALUES // len(self.pivots))
        kernels = (rbf_kernel(points[rows], self.pivots, gamma=self.decay) for rows in strips)
        return np.concatenate([kernel @ self.slopes for kernel in kernels]) + self.intercepts


@saved
@dataclass(frozen=True)
class ColumnRule:
    """A linear rule on all scaled columns of one table, beyond the axes that the graph keeps."""

    view: int
    preparation: Preparation
    slopes: np.ndarray
    intercepts: np.ndarray

    def __call__(self, block: Block) -> np.ndarray:
        has = block.views[self.view].present
        scores = np.zeros((len(has), len(self.intercepts)), np.float32)
        if has.any():
            scaled = self.preparation.weigh(block.tables[self.view][has])
            scores[has] = scaled @ self.slopes + self.intercepts
        return scores


Learner = KernelRule | ColumnRule


def weighted(rule: Learner, weight: float) -> Learner:
    return replace(rule, slopes=rule.slopes * weight, intercepts=rule.intercepts * weight)


def summed(rules: Sequence[Learner], block: Block) -> np.ndarray:
    """The rules' scores together; one column of zeros if there are none."""
    return sum((rule(block) for rule in rules), np.zeros((len(block.joined), 1), np.float32))


def _inverse_root(gram: np.ndarray, ridge: float) -> np.ndarray:
    """R with R Rᵀ = (gram + ridge · I)⁻¹."""
    upper = scipy.linalg.cholesky(gram.astype(float) + ridge * np.eye(len(gram)))
    return scipy.linalg.lapack.dtrtri(upper)[0].astype(np.float32)


def whitening(pivots: np.ndarray, decay: float) -> np.ndarray:
    """Turns a point's kernels with the `pivots` into its Nyström features."""
    # The ridge stands well above single precision's rounding of the kernels.
    return _inverse_root(rbf_kernel(pivots.astype(float), gamma=decay), 1e-3)


def fit_ridge(
    features: np.ndarray, known: Known, ridge: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Slopes, intercepts, and the exact leave-one-out predictions. It overwrites `features`."""
    (centre, features), (prior, targets) = map(known.centred, (features, known.targets))
    gram = features.T @ features
    root = _inverse_root(gram, ridge + 1e-6 * float(gram.trace()))
    whitened = features @ root
    pull = whitened.T @ targets
    leverage = (squared_norms(whitened) + known.weights / known.weights.sum()).clip(max=1 - 1e-4)
    misses = (targets - whitened @ pull) / ((1 - leverage) * np.sqrt(known.weights))[:, None]
    slopes = root @ pull
    return slopes, prior - centre @ slopes, known.targets - misses


def fit_kernel(points: np.ndarray, known: Known, wide: bool) -> tuple[KernelRule, np.ndarray]:
    """Kernel ridge regression on the `known` rows of `points`."""
    decay = KERNEL_DECAY / float(squared_norms(points).mean() or 1)
    pivots = points[known.rows[:MOST_PIVOTS]]
    turn = whitening(pivots, decay)
    features = rbf_kernel(points[known.rows], pivots, gamma=decay) @ turn
    slopes, intercepts, held_out = fit_ridge(features, known, KERNEL_RIDGE)
    return KernelRule(pivots, decay, wide, turn @ slopes, intercepts), held_out


def _prior_variances(table: Matrix, targets: np.ndarray) -> np.ndarray:
    """Of the columns' slopes, by R², the share of each column's variance that lies between classes.

    Half goes to all columns by R, for signal that is spread thin. Half goes to the few whose R² is
    higher than chance would give any.
    """
    (n, width), sizes = table.shape, targets.sum(axis=0, dtype=float)
    centre = table.mean(axis=0, dtype=float)
    variances = (table * table).mean(axis=0, dtype=float) - centre**2
    inverses = reciprocal(np.where(variances > 1e-6 * centre**2, variances, 0))
    between = np.square(table.T @ targets - np.outer(centre, sizes)) @ reciprocal(sizes) / n
    explained = (between * inverses).clip(0, 1)
    by_chance = chi2.isf(1 / width, max(1, np.count_nonzero(sizes) - 1)) / n
    thin, excess = np.sqrt(explained), (explained - by_chance).clip(0)
    # Columns that only just pass chance do not get the whole of their half.
    return thin / (thin @ variances.clip(0) + 1e-30) + excess * inverses / (
        excess.sum() + by_chance
    )


def _column_ridge(table: Matrix, known: Known) -> tuple[np.ndarray, np.ndarray]:
    """The slopes, and intercepts that centre the scores. A sparse table stays sparse."""
    scale = np.sqrt(_prior_variances(table, known.targets)).astype(np.float32)[:, None]
    roots = np.sqrt(known.weights)[:, None]
    residual = scale * (table.T @ (roots * known.centred(known.targets)[1]))
    solution, direction = np.zeros_like(residual), residual.copy()
    size = squared_norms(residual.T)
    for _ in range(COLUMN_STEPS):
        scores = table @ (scale * direction)
        image = scale * (table.T @ (roots * known.centred(scores)[1])) + direction
        length = size / ((direction * image).sum(axis=0) + np.float32(1e-30))
        solution += length * direction
        residual -= length * image
        size, before = squared_norms(residual.T), size
        direction = residual + size / (before + np.float32(1e-30)) * direction
    slopes = scale * solution
    return slopes, -known.centred(table @ slopes)[0]


def fit_columns(
    view: int, preparation: Preparation, table: Matrix, known: Known
) -> tuple[ColumnRule, np.ndarray]:
    """`table` has the `known` rows, in their order. Each fold weighs the columns anew."""
    scaled = preparation.weigh(table)
    most = max(1, COLUMN_WORK * len(known) // (max(1, stored_values(scaled)) * known.n_classes))

    def fit(seen: Known) -> ColumnRule:
        seen = seen[:most]
        return ColumnRule(view, preparation, *_column_ridge(scaled[seen.rows], seen))

    in_order = replace(known, rows=np.arange(len(known)))
    return in_order.cross_fit(fit, lambda rule, rows: scaled[rows] @ rule.slopes + rule.intercepts)


def fit_messages(
    network: sp.csr_array, codes: np.ndarray, known: Known
) -> tuple[np.ndarray, np.ndarray]:
    """What each node says of its neighbours' classes. A sample's scores are its neighbours' mean.

    The `known` classes are regressed on the `codes` one and two edges away, so neighbours that are
    reliably unlike tell as much as those that are alike. Only given labels count: a guess at a
    neighbour's class would have drawn on the sample's own label.
    """
    steps, labels = transitions(network).astype(np.float32), indicators(codes).toarray()
    labels[codes >= 0] -= labels[codes >= 0].mean(axis=0)
    near, first = threaded_product(steps)(labels), steps[known.rows]
    # A walk of two edges may come back, and must not bring a sample its own label.
    returning = (first * steps[:, known.rows].T).sum(axis=1)[:, None] * labels[known.rows]
    features = np.hstack([near[known.rows], first @ near - returning])
    slopes, intercepts, held_out = fit_ridge(features, known, NETWORK_RIDGE)
    messages = labels @ slopes[: known.n_classes] + near @ slopes[known.n_classes :] + intercepts
    return messages, held_out * (np.diff(first.indptr) > 0)[:, None]
