"""Starts the helper process when it is first needed, and gives it one job at a time."""

import atexit
import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from typing import IO, Any, cast

from ..cpu.limits import usable_cores

_TICK = 0.2  # seconds


class _Helper:
    def __init__(self) -> None:
        if not sys.executable or getattr(sys, "frozen", False):
            raise RuntimeError("pynndescent runs in a helper process, which needs Python as sys.executable.")
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
            "NUMBA_NUM_THREADS": str(usable_cores()),
            "OPENBLAS_NUM_THREADS": "1",
        }
        self.log: IO[bytes] | None = None
        with contextlib.suppress(OSError):  # with nowhere to write, a crash goes unexplained
            self.log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.serving"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log or subprocess.DEVNULL,
            env=environment,
        )
        self.pipes = cast(tuple[Any, Any], (self.process.stdin, self.process.stdout))

    def ask(self, request: object, tick: Callable[[], object]) -> tuple[bool, Any]:
        """Another thread waits on the pipes, so that this one reports progress and sees Ctrl-C."""
        replies, failures = [], []

        def exchange() -> None:
            try:
                pickle.dump(request, self.pipes[0], pickle.HIGHEST_PROTOCOL)
                self.pipes[0].flush()
                replies.append(pickle.load(self.pipes[1]))
            except Exception as failure:
                failures.append(failure)

        waiter = threading.Thread(target=exchange, daemon=True)
        waiter.start()
        waiter.join(_TICK)
        while waiter.is_alive():
            tick()
            waiter.join(_TICK)
        if failures and isinstance(failures[0], OSError | EOFError | pickle.UnpicklingError):
            raise RuntimeError(self._describe_end()) from None
        if failures:
            raise failures[0]
        return cast(tuple[bool, Any], replies[0])

    def _describe_end(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        words = "It may have run out of memory."
        if self.log:
            self.log.seek(0)
            words = self.log.read()[-1000:].decode(errors="replace").strip() or words
        return f"pynndescent's process ended with code {self.process.returncode}. {words}"

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        for stream in filter(None, (*self.pipes, self.log)):
            with contextlib.suppress(OSError):
                stream.close()


_turn = threading.Lock()
_helper: _Helper | None = None
_inherited: list[_Helper] = []


def run(job: str, *arguments: object, tick: Callable[[], object] = lambda: None) -> Any:
    """Call a function of `jobs.py` there, and `tick` here several times a second while it lasts.

    The process stays for later jobs, as pynndescent takes long to load, and cannot cache all it compiles.
    """
    global _helper
    turn = _turn
    while not turn.acquire(timeout=_TICK):
        tick()
    try:
        if _helper is None or _helper.process.poll() is not None:
            stop()
            _helper = _Helper()
        has_worked, reply = _helper.ask((job, arguments), tick)
    except BaseException:
        stop()  # it is gone, or busy with what nobody waits for
        raise
    finally:
        turn.release()
    if not has_worked:
        raise reply
    return reply


def stop() -> None:
    global _helper
    helper, _helper = _helper, None
    if helper:
        helper.stop()


def _leave_to_parent() -> None:
    """A forked child starts a helper of its own."""
    global _helper, _turn
    if _helper:
        # Closing a buffer would flush it, or wait for a thread that the child does not have.
        for pipe in _helper.pipes:
            pipe.raw.close()
        _inherited.append(_helper)
    _helper, _turn = None, threading.Lock()


atexit.register(stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_to_parent)
