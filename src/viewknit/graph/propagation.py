"""Spreading values along a graph."""

import numpy as np
import scipy.sparse as sp

from viewknit.graph.eigen import threaded_product
from viewknit.graph.laplacian import transitions
from viewknit.views.matrices import with_values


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
