"""Runs the trials in several processes, since one compiles only one kernel at a time."""

import multiprocessing
import signal
from collections.abc import Generator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import NamedTuple


class Task(NamedTuple):
    name: str
    metric: str
    dtype: str


def run_tasks(tasks: Sequence[Task], device: str, n_processes: int) -> Generator[int | None, None, None]:
    """For each task in turn, the CPU kernels that it compiled; None if its method lacks its metric."""
    pool = ProcessPoolExecutor(n_processes, multiprocessing.get_context("spawn"), _start)
    try:
        yield from pool.map(_run, tasks, [device] * len(tasks))
    except BrokenProcessPool:
        raise MemoryError("A compiling process died, perhaps for lack of memory. Lower --n-jobs.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback


def _run(task: Task, device: str) -> int | None:
    from peakwise_kernels.cpu.jit import take_saves

    from .trials import warm

    applies = warm(task.name, task.dtype, task.metric, device)
    saves = take_saves()
    if failure := next(filter(None, saves), None):
        raise OSError(
            f"A compiled kernel could not be kept: {failure}. Set NUMBA_CACHE_DIR to another folder."
        )
    return len(saves) if applies else None
