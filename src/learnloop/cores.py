"""How many cores, and how much memory, this process may use."""

import os
from pathlib import Path

_UNKNOWN_MEMORY = 16 << 30


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def memory() -> int:
    """Return the machine's bytes, or its container's limit if that is lower. Windows does not say."""
    whole = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else _UNKNOWN_MEMORY
    limit = Path("/sys/fs/cgroup/memory.max")
    return min(whole, int(text)) if limit.exists() and (text := limit.read_text().strip()).isdigit() else whole
