"""How many cores and how much memory this process may use."""

import functools
import math
import os
from pathlib import Path

from ..budget import budget

_CGROUP, _PROCESS = Path("/sys/fs/cgroup"), Path("/proc/self")


def _read(path: Path) -> str:
    try:
        with path.open("rb", buffering=0) as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def _numbers(path: Path) -> list[int]:
    """There are none where there is no such file, or it says "max" or -1."""
    words = _read(path).split()
    return [int(word) for word in words] if all(word.isdecimal() for word in words) else []


@functools.cache
def _limit_files(root: Path, process: Path, controller: str, *names: str) -> list[Path]:
    """Of this process's control group and those around it, in either version. Each can set a limit."""
    groups = [root, root / controller]
    for line in _read(process / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            groups += [root / (controllers and controller) / each for each in (own, *own.parents)]
    return [group / name for group in dict.fromkeys(groups) for name in names if _read(group / name)]


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for file in _limit_files(_CGROUP, _PROCESS, "cpu", "cpu.max", "cpu.cfs_quota_us"):
        if len(quota := _numbers(file)) == 1:
            quota += _numbers(file.with_name("cpu.cfs_period_us"))
        if len(quota) == 2:
            cores = min(cores, math.ceil(quota[0] / quota[1]))
    return cores


def usable_memory() -> float:
    """Bytes that a call may take: the budget, or what this process has left of the machine or container."""
    if not hasattr(os, "sysconf"):
        return budget()
    page = os.sysconf("SC_PAGE_SIZE")
    limits = [page * os.sysconf("SC_PHYS_PAGES")]
    for file in _limit_files(_CGROUP, _PROCESS, "memory", "memory.max", "memory.limit_in_bytes"):
        limits += _numbers(file)
    # The pages of files do not count: the system takes them back when it needs them.
    resident, of_files = _numbers(_PROCESS / "statm")[1:3] or (0, 0)
    return min(budget(), max(0, min(limits) - page * (resident - of_files)))
