"""Timing calls that may take far too long."""

import multiprocessing
import os
import resource
import signal
import time
import warnings

from numba.core.event import install_recorder

_ENOUGH = 0.25  # seconds of calls, of which the best counts
_MOST_CALLS = 15


def _calls(call, clock):
    """The time of each call, until there are enough. A call that compiles or loads a kernel is left out."""
    times = []
    while sum(times) < _ENOUGH and len(times) < _MOST_CALLS:
        with install_recorder("numba:compiler_lock") as compiler, warnings.catch_warnings(action="ignore"):
            start = clock()
            call()
            seconds = clock() - start
        if not compiler.buffer:
            times.append(seconds)
            yield seconds


def _give_up(*_):
    raise TimeoutError("stopped")


def time_ours(call, clock, limit):
    signal.signal(signal.SIGALRM, _give_up)
    signal.setitimer(signal.ITIMER_REAL, limit)
    try:
        return min(_calls(call, clock))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _report_calls(call, clock, pipe):
    half = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2
    resource.setrlimit(resource.RLIMIT_DATA, (half, half))
    try:
        for seconds in _calls(call, clock):
            pipe.send(seconds)
    except Exception:  # a peer that fails has no time
        pass


def time_peer(call, clock, limit):
    """In a child, which can be killed. Returns the seconds (None if it failed) and whether it finished."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_report_calls, args=(call, clock, sender))
    child.start()
    sender.close()
    times, start = [], time.perf_counter()
    try:
        while receiver.poll(limit):
            times.append(receiver.recv())
        return (min(times), True) if times else (time.perf_counter() - start, False)
    except EOFError:
        return min(times, default=None), True
    finally:
        child.kill()
        child.join()
