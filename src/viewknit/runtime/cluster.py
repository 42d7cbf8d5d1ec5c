"""Reaching a Dask cluster, or starting one on this machine."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from viewknit.runtime.errors import InputError, require

CONNECT_SECONDS = 5
# Dask has malloc return every freed array to the system, which doubles the time of block-wise work.
_LOCAL_SETTINGS = {"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}


@contextmanager
def connect(scheduler: str | None = None, workers: int | None = None) -> Iterator[Any]:
    """Yield a client of the cluster at `scheduler`, or of `workers` new local processes.

    With neither, yield None and leave the work in this process.
    """
    if scheduler is None and workers is None:
        yield None
        return
    if scheduler is not None and workers is not None:
        raise InputError("give either a scheduler's address or a number of workers, not both")
    if workers is not None and workers < 1:
        raise InputError(f"the number of workers must be at least 1, not {workers}")
    distributed = require("distributed", "dask")
    with ExitStack() as stack:
        stack.enter_context(require("dask", "dask").config.set(_LOCAL_SETTINGS))
        target = scheduler or stack.enter_context(
            distributed.LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                # Without this, the scheduler still serves its HTTP routes on every interface.
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                silence_logs=logging.ERROR,
            )
        )
        try:
            client = distributed.Client(target, timeout=CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from error
        yield stack.enter_context(client)
