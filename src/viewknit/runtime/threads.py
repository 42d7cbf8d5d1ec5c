"""One bound on every thread pool.

Work is cut into blocks that do not depend on the number of threads, and each block runs on a
single-threaded BLAS, so results are the same on any number of cores.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, lru_cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")
STRIP_VALUES = 100_000
_bound: ContextVar[int | None] = ContextVar("threads", default=None)


@cache
def _cores() -> int:
    from joblib import cpu_count
    from proclimits import get_cpu_limit

    # Schedulers and joblib's workers announce their share of a machine this way.
    share = os.environ.get("OMP_NUM_THREADS", "")
    if share.isdigit():
        return max(1, int(share))
    # joblib knows which cores the process is pinned to, but no quota on a group above its own.
    return int(min(cpu_count(), np.ceil(get_cpu_limit() or np.inf)))


@lru_cache(maxsize=1)
def _pools(n_modules: int) -> ThreadpoolController:
    """The search for libraries with threads takes milliseconds, and only an import adds one."""
    return ThreadpoolController()


def thread_count() -> int:
    """How many threads the running code may use."""
    return _bound.get() or _cores()


@contextmanager
def limited(n_jobs: int | None) -> Iterator[None]:
    """Bound all pools by `n_jobs`: None and -1 mean every core, -2 all but one."""
    count = thread_count() if not n_jobs else n_jobs if n_jobs > 0 else _cores() + 1 + n_jobs
    token = _bound.set(max(1, count))
    try:
        with _pools(len(sys.modules)).limit(limits=1):
            yield
    finally:
        _bound.reset(token)


def thread_map(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` on each item, in order, sharing out the threads among nested calls."""
    items, total = list(items), thread_count()
    workers = min(total, len(items))
    if workers <= 1:
        return [work(item) for item in items]
    context = copy_context()
    context.run(_bound.set, total // workers)
    pool = ThreadPoolExecutor(workers)
    try:
        return list(pool.map(lambda item: context.copy().run(work, item), items))
    finally:
        pool.shutdown(cancel_futures=True)


def blocks(n: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `n` rows."""
    size = max(1, size)
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def strips(n: int, width: int) -> list[slice]:
    """Blocks of rows of this width, small enough for work on them to stay in the cache."""
    return blocks(n, STRIP_VALUES // max(1, width))


def map_strips(work: Callable[..., Any], *arrays: Any, width: int | None = None) -> Any:
    """Row-by-row `work` on the same strip of each array, with the results joined."""
    parts = strips(arrays[0].shape[0], width or arrays[0].shape[1])
    return np.concatenate(thread_map(lambda rows: work(*(a[rows] for a in arrays)), parts))
