"""The block eigensolver, written once for NumPy arrays and PyTorch tensors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from viewknit.runtime.threads import strips, thread_map

Array = Any
Operator = Callable[[Array], Array]


def _ritz(xp: Any, gram: Array, projected: Array, count: int) -> tuple[Array, Array]:
    """The lowest Ritz values and their coefficients, in a basis that may be nearly dependent."""
    scale = (gram.diagonal() + 1e-300) ** -0.5
    lengths, directions = xp.linalg.eigh(gram * scale * scale[:, None])
    keep = lengths > 1e-10 * lengths[-1]
    whitening = scale[:, None] * directions[:, keep] * lengths[keep] ** -0.5
    values, vectors = xp.linalg.eigh(whitening.T @ projected @ whitening)
    return values[:count], whitening @ vectors[:, :count]


def strips_of(block: Array) -> list[slice]:
    """A GPU takes all rows at once."""
    return strips(*block.shape) if isinstance(block, np.ndarray) else [slice(None)]


class _Subspace:
    """A basis and its image under the matrix, worked on in strips of rows that stay in the cache.

    The columns are the Ritz vectors, their last steps, and the new search directions.
    """

    def __init__(self, xp: Any, start: Array) -> None:
        self.xp, self.strips, self.width = xp, strips_of(start), 0
        shape = (len(start), 3 * start.shape[1])
        like = {"dtype": start.dtype, "device": start.device}
        self.basis, self.image = xp.empty(shape, **like), xp.empty(shape, **like)
        self.residuals = xp.empty(start.shape, **like)

    def extend(self, block: Array, image: Array) -> Array:
        """Add these columns. Returns the Gram matrix and the projected matrix, stacked."""
        new = slice(self.width, self.width + block.shape[1])
        self.width = new.stop

        def products(rows: slice) -> Array:
            self.basis[rows, new], self.image[rows, new] = block[rows], image[rows]
            basis = self.basis[rows, : new.stop]
            return self.xp.stack([basis.T @ basis, basis.T @ self.image[rows, : new.stop]])

        return sum(thread_map(products, self.strips))

    def rotate(self, mix: Array, values: Array) -> Array:
        """Keep these combinations, the Ritz vectors first. Returns their residuals' lengths."""
        before, self.width, size = self.width, mix.shape[1], len(values)

        def squares(rows: slice) -> Array:
            basis, image = self.basis[rows, :before] @ mix, self.image[rows, :before] @ mix
            self.basis[rows, : self.width], self.image[rows, : self.width] = basis, image
            self.residuals[rows, :size] = misses = image[:, :size] - basis[:, :size] * values
            return self.xp.einsum("ij,ij->j", misses, misses)

        return sum(thread_map(squares, self.strips)) ** 0.5

    def unsettled(self, active: Array) -> Array:
        """The residuals of the `active` vectors."""
        columns = self.xp.where(active)[0]
        chosen = self.xp.empty_like(self.residuals[:, : len(columns)])

        def copy(rows: slice) -> None:
            chosen[rows] = self.residuals[rows][:, columns]

        thread_map(copy, self.strips)
        return chosen


def lobpcg(
    xp: Any,
    multiply: Operator,
    precondition: Operator,
    start: Array,
    wanted: int,
    tolerance: float,
    max_steps: int,
) -> tuple[Array, Array, bool]:
    """Knyazev's locally optimal block preconditioned conjugate gradients.

    Returns the lowest eigenvalues, their vectors, and whether the first `wanted` converged: to
    residuals of `tolerance` times the block's top eigenvalue, since it is the gaps on that scale
    that decide a cut. `start` and `precondition` must keep to the subspace searched.
    """
    size, space = start.shape[1], _Subspace(xp, start)
    search, active = start, xp.zeros(0)
    for step in range(max_steps + 1):
        gram, projected = space.extend(search, multiply(search))
        values, mix = _ritz(xp, gram, projected, size)
        if step:
            momentum = mix[:, xp.where(active[: len(values)])[0]]
            momentum[: len(active)] = 0
            mix = xp.hstack([mix, momentum])
        active = space.rotate(mix, values) > tolerance * values[-1]
        if not active[:wanted].any() or step == max_steps:
            break
        search = precondition(space.unsettled(active))
    vectors = xp.asarray(space.basis[:, : len(values)], copy=True)
    return values, vectors, not active[:wanted].any()
