"""Runs a serial kernel over fixed row blocks on several threads."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from numbers import Integral
from queue import SimpleQueue

from ..backend import Progress
from .limits import usable_cores

ROWS_PER_LIGHT_BLOCK = 1 << 16

_own = threading.local()


class Pool:
    """Blocks never depend on the thread count, so neither do results.

    The calling thread takes blocks too; between them it reports progress and sees Ctrl-C.
    """

    def __init__(self, n_jobs: int | None, progress: Progress | None = None) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
        self._n_jobs = -1 if n_jobs is None else int(n_jobs)
        self.progress = progress

    @functools.cached_property
    def n_threads(self) -> int:
        return self._n_jobs if self._n_jobs > 0 else max(1, usable_cores() + 1 + self._n_jobs)

    def run(
        self,
        work: Callable[[int, int], object],
        total: int,
        block: int = ROWS_PER_LIGHT_BLOCK,
        stage: str | None = None,
    ) -> None:
        """Call `work(start, stop)` for each block of `range(total)`. Only a named stage is reported."""
        progress = self.progress
        report = functools.partial(progress, stage) if progress and stage else None
        if total > block and self.n_threads > 1:
            with keeping_threads() as crew:
                _Job(work, total, block).share(crew, min(self.n_threads, -(-total // block)) - 1, report)
        else:
            for start in range(0, total, block):
                if report:
                    report(start, total)
                work(start, min(start + block, total))
        if report:
            report(total, total)

    def map(self, kernel: Callable[..., object], total: int, *arguments: object) -> None:
        """Run a light kernel, whose last two parameters are the block's start and stop."""
        self.run(functools.partial(kernel, *arguments), total)


class _Crew:
    """One caller's helper threads. They start when first needed, and sleep between jobs."""

    def __init__(self) -> None:
        self.tasks: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self.threads: list[threading.Thread] = []
        self.is_dismissed = False

    def hire(self, n_helpers: int) -> int:
        """How many of them there are. The system may have no more to give, and fewer do the same work."""
        with contextlib.suppress(RuntimeError):
            while len(self.threads) < n_helpers:
                # A daemon, so that an unfinished generator cannot keep the process from ending.
                self.threads.append(threading.Thread(target=self._serve, daemon=True))
                self.threads[-1].start()
        self.threads = [thread for thread in self.threads if thread.is_alive()]
        return min(n_helpers, len(self.threads))

    def dismiss(self) -> None:
        self.is_dismissed = True
        for _ in self.threads:
            self.tasks.put(None)
        for thread in self.threads:
            if thread.is_alive():
                thread.join()

    def _serve(self) -> None:
        while task := self.tasks.get():
            task()


@contextlib.contextmanager
def keeping_threads() -> Iterator[_Crew]:
    """Jobs in this block share their threads, and none outlives it: that makes a later fork safe."""
    crew = getattr(_own, "crew", None)
    if crew and not crew.is_dismissed:
        yield crew
        return
    crew = _own.crew = _Crew()
    try:
        yield crew
    finally:
        crew.dismiss()


class _Job:
    def __init__(self, work: Callable[[int, int], object], total: int, block: int) -> None:
        self.work, self.total, self.block = work, total, block
        self.starts, self.done = iter(range(0, total, block)), 0
        self.lock = threading.Lock()
        self.failures: list[BaseException] = []

    def share(self, crew: _Crew, n_helpers: int, report: Callable[[int, int], object] | None) -> None:
        """A helper holds a seat while it works. The caller ends by taking every seat, so none comes late."""
        seats = [threading.RLock() for _ in range(crew.hire(n_helpers))]
        try:
            for seat in seats:
                crew.tasks.put(functools.partial(self._help, seat))
            self._take_blocks(report)
        except BaseException as failure:
            self.failures.append(failure)
        while seats:
            try:
                seats[-1].acquire()
                seats.pop()
            except BaseException as failure:  # Ctrl-C must wait for the blocks that have begun
                self.failures.append(failure)
        del self.work  # a sleeping helper still refers to the job, but must not keep its arrays
        if self.failures:
            raise self.failures[0]

    def _help(self, seat: "threading.RLock") -> None:
        if seat.acquire(blocking=False):
            try:
                self._take_blocks(None)
            except BaseException as failure:
                self.failures.append(failure)
            seat.release()

    def _take_blocks(self, report: Callable[[int, int], object] | None) -> None:
        size = 0
        while not self.failures:
            with self.lock:
                self.done += size
                start = next(self.starts, None)
            if start is None:
                return
            if report:
                report(self.done, self.total)
            size = min(self.block, self.total - start)
            self.work(start, start + size)
