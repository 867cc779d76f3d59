"""How many cores, and how much memory, this process may use, and sharing work among those cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

Part = TypeVar("Part")
Answer = TypeVar("Answer")

_UNKNOWN_MEMORY = 16 << 30


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def memory() -> int:
    """Return the machine's bytes, or its container's limit if that is lower. Windows does not say."""
    whole = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else _UNKNOWN_MEMORY
    limit = Path("/sys/fs/cgroup/memory.max")
    return min(whole, int(text)) if limit.exists() and (text := limit.read_text().strip()).isdigit() else whole


def in_parallel(work: Callable[[Part], Answer], parts: Iterable[Part]) -> list[Answer]:
    """Return the answers in order, from a thread on each core. A single part is not worth starting one."""
    first = list(islice(rest := iter(parts), 2))
    if len(first) < 2:
        return list(map(work, first))
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1), ThreadPoolExecutor(cores()) as pool:  # Or NumPy would start threads within each.
        return list(pool.map(work, chain(first, rest)))
