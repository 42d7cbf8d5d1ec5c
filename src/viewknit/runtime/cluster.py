"""Reaching a Dask cluster, or starting one on this machine."""

import logging
import signal
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from multiprocessing import resource_tracker
from pkgutil import resolve_name
from typing import Any

from viewknit.runtime.errors import InputError, require
from viewknit.runtime.progress import announce

_VERSION = "viewknit:__version__"
CONNECT_SECONDS = 5
# Long enough for workers that were started with their scheduler, or that it starts on demand.
WORKER_SECONDS = 30
_LOCAL_SETTINGS = {
    # Dask has malloc return every freed array to the system, which doubles the time of our blocks.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    # There is no dashboard to show a profile on.
    "distributed.worker.profile.enabled": False,
}


@contextmanager
def connect(
    scheduler: str | None = None, workers: int | None = None, preload: Sequence[str] = ()
) -> Iterator[Any]:
    """Yield a client of the cluster at `scheduler`, or of `workers` new local processes.

    With neither, yield None and leave the work in this process. The workers set about importing
    the modules in `preload` at once, and not when this process waits for their first task.

    Raises
    ------
    InputError
        If the scheduler does not answer or has no workers, or a machine lacks this viewknit.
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
        target = scheduler or stack.enter_context(_local_cluster(distributed, workers))
        try:
            # Another machine's workers may be out of reach, but for the way through its scheduler.
            settings = {
                "timeout": CONNECT_SECONDS,
                "direct_to_workers": None if scheduler else True,
            }
            client = stack.enter_context(distributed.Client(target, **settings))
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from error
        try:
            if scheduler:
                _check_machines(client, scheduler)
            for worker in client.nthreads() if preload else ():
                distributed.fire_and_forget(
                    client.submit(
                        _import_all, preload, workers=[worker], allow_other_workers=True, pure=False
                    )
                )
            yield client
        except distributed.KilledWorker as error:
            raise MemoryError("A block of rows killed every Dask worker that tried it") from error
        except KeyboardInterrupt:
            # Each task that is abandoned would log a traceback.
            for name in ("asyncio", "distributed"):
                logging.getLogger(name).setLevel(logging.CRITICAL)
            raise


def _import_all(modules: Sequence[str]) -> None:
    for module in modules:
        import_module(module)


def _local_cluster(distributed: Any, workers: int | None) -> Any:
    with ExitStack() as stack:
        if hasattr(signal, "pthread_sigmask"):
            # The workers inherit the mask, which leaves Ctrl-C to this process. Starting the
            # resource tracker lifts it, so that goes first.
            resource_tracker.ensure_running()
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        return distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            # Without this, the scheduler still serves its HTTP routes on every interface.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.ERROR,
        )


def _check_machines(client: Any, address: str) -> None:
    announce("waiting for a Dask worker")
    try:
        # A task, and not a count of workers, so that an adaptive cluster starts some.
        client.submit(int, pure=False).result(WORKER_SECONDS)
    except TimeoutError as error:
        raise InputError(
            f"no worker of the Dask scheduler at {address} took a task in {WORKER_SECONDS} s. "
            f"Start one with: dask worker {address}"
        ) from error
    # The question is put with the standard library alone, which every machine can unpickle.
    ours = resolve_name(_VERSION)
    versions = client.run(resolve_name, _VERSION, on_error="return")
    try:
        versions[address] = client.run_on_scheduler(resolve_name, _VERSION)
    except ImportError as error:
        versions[address] = error
    for machine, found in versions.items():
        if found != ours:
            has = f"has viewknit {found}" if isinstance(found, str) else "cannot import viewknit"
            raise InputError(
                f"the Dask process at {machine} {has}. "
                f"The scheduler and every worker need viewknit {ours}"
            )
