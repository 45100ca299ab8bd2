"""How much memory a call may take, beside its input. A thread with no budget follows the main thread's."""

import math
import threading

_own = threading.local()
_main: float | None = None


def budget() -> float:
    """In bytes; infinite where none is set."""
    return getattr(_own, "budget", None) or _main or math.inf


def swap_budget(n_bytes: float | None) -> float | None:
    """Set this thread's budget, and give what undoes that."""
    global _main
    previous, _own.budget = getattr(_own, "budget", None), n_bytes
    if threading.current_thread() is threading.main_thread():
        _main = n_bytes
    return previous


def describe_size(n_bytes: float) -> str:
    unit, size = ("GB", 1e9) if n_bytes >= 1e9 else ("MB", 1e6) if n_bytes >= 1e6 else ("kB", 1e3)
    return f"{n_bytes / size:,.1f} {unit}"


def require_room(n_bytes: float, limit: float, kind: str, remedy: str) -> None:
    """`limit` is what the device has left. The budget holds as well."""
    if n_bytes <= min(limit, budget()):
        return
    if budget() <= limit:
        there = f"the budget is {describe_size(budget())}. Raise it (--memory, peakwise.config)"
    else:
        there = f"there are {describe_size(limit)}"
    raise MemoryError(f"This needs {describe_size(n_bytes)} of {kind}; {there}. {remedy}")
