"""Spreading compiled work, which releases the interpreter's lock, over the cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

# With fewer numbers to work on, starting a thread costs more than it saves.
POINTS_PER_THREAD = 250_000


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parts(work: Callable[[slice], None], count: int, points_each: int) -> None:
    """Call `work` on slices that cover `count` items."""
    threads = min(cores(), count, count * points_each // POINTS_PER_THREAD)
    if threads < 2:
        work(slice(None))
        return
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, (slice(count * i // threads, count * (i + 1) // threads) for i in range(threads))))
