"""The clock and the memory gauge of all benchmarks."""

import time
from pathlib import Path


def timed(work, *arguments, **settings):
    start = time.perf_counter()
    return work(*arguments, **settings), time.perf_counter() - start


def peak_gigabytes(status=None):
    # A process's own peak: ru_maxrss would include its parent's.
    status = status or Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1e6
