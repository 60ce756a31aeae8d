"""Sharing one piece of compiled work between the cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

#: More threads than this only compete for memory bandwidth.
WORKERS = min(
    4, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool per process: a forked child inherits the object but not its threads."""
    return ThreadPoolExecutor(WORKERS, thread_name_prefix=f"pgmstudio-kernel-{process}")


def on_all_cores(work: Callable[[int], None]) -> None:
    """Call ``work(0)`` to ``work(WORKERS - 1)`` at the same time."""
    others = [_pool(os.getpid()).submit(work, worker) for worker in range(1, WORKERS)]
    try:
        work(0)
    finally:
        wait(others)
    for other in others:
        other.result()
