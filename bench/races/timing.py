"""Measures whole calls."""

import time
import tracemalloc


def timed(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def race(ours, theirs, peer_rounds=3):
    """Each side's best time and last result."""
    ours()
    our_times, their_times = [], []
    for round_number in range(3):
        seconds, our_result = timed(ours)
        our_times.append(seconds)
        if round_number < peer_rounds:
            seconds, their_result = timed(theirs)
            their_times.append(seconds)
    return min(our_times), min(their_times), our_result, their_result


def extra_memory(call):
    """Kernels allocate nothing, so NumPy's traced arrays are all of it."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 1e6:,.0f} MB extra"
