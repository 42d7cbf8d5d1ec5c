"""Spreading values along a graph."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from viewknit.graph.laplacian import transitions
from viewknit.runtime.threads import blocks, thread_count, thread_map
from viewknit.views.blocks import take_rows
from viewknit.views.matrices import with_values

PRODUCT_ROWS = 5000


def threaded_product(matrix: sp.csr_array) -> Callable[[np.ndarray], np.ndarray]:
    """Multiplication by `matrix`, on all threads if it is large enough to gain."""
    if matrix.nnz < 500_000 or thread_count() == 1:
        return lambda block: matrix @ block
    parts = [(rows, take_rows(matrix, rows)) for rows in blocks(matrix.shape[0], PRODUCT_ROWS)]

    def multiply(block: np.ndarray) -> np.ndarray:
        block = np.ascontiguousarray(block)
        product = np.empty((matrix.shape[0], block.shape[1]), np.result_type(matrix.dtype, block))
        thread_map(lambda part: np.copyto(product[part[0]], part[1] @ block), parts)
        return product

    return multiply


def diffuse(
    graph: sp.csr_array,
    values: np.ndarray,
    reach: float,
    steps: int,
    fixed: np.ndarray | None = None,
) -> np.ndarray:
    """`steps` rounds of F ← (1 − reach)·values + reach·D⁻¹W F. `fixed` rows keep their values.

    In the limit this is personalised PageRank. With `reach` 1 it is plain repeated averaging.
    """
    walk = transitions(graph)
    average = threaded_product(with_values(walk, walk.data.astype(values.dtype) * reach))
    spread, restart = values, (1 - reach) * values
    for _ in range(steps):
        spread = average(spread) + restart
        if fixed is not None:
            spread[fixed] = values[fixed]
    return spread
