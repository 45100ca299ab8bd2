"""Runs a serial kernel over fixed row blocks on several threads."""

import threading
from collections.abc import Callable

from ..backend import Progress

ROWS_PER_LIGHT_BLOCK = 1 << 16


class Pool:
    """Blocks never depend on the thread count, so neither do results.

    Threads live for one call, which makes a fork and concurrent callers safe. The calling thread
    takes blocks too; between them it reports progress and sees Ctrl-C.
    """

    def __init__(self, n_threads: int, progress: Progress | None = None) -> None:
        self.n_threads = n_threads
        self.progress = progress

    def run(
        self,
        work: Callable[[int, int], object],
        total: int,
        block: int = ROWS_PER_LIGHT_BLOCK,
        stage: str | None = None,
    ) -> None:
        """Call `work(start, stop)` for each block of `range(total)`. Only a named stage is reported."""
        starts = range(0, total, block)
        waiting = iter(starts)
        lock = threading.Lock()
        failures: list[BaseException] = []
        done = 0

        def take_blocks(report: Progress | None) -> None:
            nonlocal done
            size = 0
            try:
                while not failures:
                    with lock:
                        done += size
                        start = next(waiting, None)
                    if start is None:
                        return
                    if report and stage:
                        report(stage, done, total)
                    size = min(block, total - start)
                    work(start, start + size)
            except BaseException as failure:
                failures.append(failure)

        def help_out(has_ended: threading.Event) -> None:
            take_blocks(None)
            has_ended.set()

        helpers = []
        try:
            for _ in range(min(self.n_threads, len(starts)) - 1):
                has_ended = threading.Event()
                helper = threading.Thread(target=help_out, args=(has_ended,))
                helpers.append((helper, has_ended))
                helper.start()
        except RuntimeError:  # the system has no more threads to give, and fewer do the same work
            pass
        except BaseException as failure:  # Ctrl-C, which must stop those that have started
            failures.append(failure)
        take_blocks(self.progress)
        for helper, has_ended in helpers:
            while helper.is_alive():
                try:
                    has_ended.wait()  # Ctrl-C in a join would mark the thread as ended
                    helper.join()
                except BaseException as failure:
                    failures.append(failure)
        if failures:
            raise failures[0]
        if self.progress and stage:
            self.progress(stage, total, total)

    def map(self, kernel: Callable[..., object], total: int, *arguments: object) -> None:
        """Run a light kernel, whose last two parameters are the block's start and stop."""
        self.run(lambda start, stop: kernel(*arguments, start, stop), total)
