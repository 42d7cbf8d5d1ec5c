"""Running block-wise work on Dask workers."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask
import distributed
import numpy as np

from viewknit.runtime.threads import limited
from viewknit.views.blocks import is_distributed, map_blocks

# The model has to be sent, so Dask's advice on large graphs is nothing that a user can act on.
_NO_SIZE_WARNING = {"distributed.admin.large-graph-warning-threshold": "1PB"}
# Dask starts to spill at 60% of a worker's memory, and the work on a block needs room too.
KEPT_SHARE = 0.25
# A chunk of up to this many blocks is one task, since Dask copies the parts of one that it cuts.
TASK_BLOCKS = 4


def kept_on_workers(table: Any) -> Any:
    """A table that is costly to decode, held by the workers if they have room for it.

    A run reads each table several times: to check it, to sample it and to place its rows.
    """
    try:
        client = distributed.default_client()
    except ValueError:
        return table
    room = client.run(_room).values()
    return client.persist(table) if table.nbytes < sum(room) else table


def _room(dask_worker: Any) -> float:
    return KEPT_SHARE * (dask_worker.memory_manager.memory_limit or 0) - dask_worker.state.nbytes


def _run(work: Callable[..., Any], *parts: Any) -> list[Any]:
    with limited(1):
        return map_blocks(work, parts)


def map_on_workers(work: Callable[..., Any], tables: Sequence[Any], size: int) -> list[Any]:
    """`map_blocks` for tables of which some are Dask arrays."""
    # Cutting inside the first array's chunks means that its rows never move between workers.
    leader, size = next(table for table in tables if is_distributed(table)), TASK_BLOCKS * size
    sizes = tuple(
        min(size, chunk - start) for chunk in leader.chunks[0] for start in range(0, chunk, size)
    )
    ends = np.cumsum(sizes)
    pieces = [
        table.rechunk((sizes, -1)).to_delayed().ravel()
        if is_distributed(table)
        else [table[end - length : end] for end, length in zip(ends, sizes, strict=True)]
        for table in tables
    ]
    # As a task, and not scattered data, the model survives the loss of any worker.
    shared = dask.delayed(partial(partial, _run))(work)
    with dask.config.set(_NO_SIZE_WARNING):
        done = dask.compute(*(shared(*parts) for parts in zip(*pieces, strict=True)))
    return [result for results in done for result in results]
