"""`peakwise.config`. Importing this loads nothing heavy."""

import math
import re
from contextlib import AbstractContextManager, ExitStack
from numbers import Real

_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)


def parse_size(size: str | float) -> int:
    """Bytes, from a number of them or from text such as "500MB", "1.5 GB" or "4GiB"."""
    n_bytes = math.nan
    if isinstance(size, str) and (match := _SIZE.fullmatch(size)):
        number, prefix, is_binary = match.groups()
        power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
        n_bytes = float(number) * (1024 if is_binary else 1000) ** power
    elif isinstance(size, Real) and not isinstance(size, bool):
        n_bytes = float(size)
    if not 1 <= n_bytes < math.inf:
        raise ValueError(f"memory must be a size such as '500MB', '2GB' or '4GiB', not {size!r}.")
    return round(n_bytes)


def config(*, memory: str | float | None) -> AbstractContextManager[object]:
    """Limit the memory that each call takes beside its input: from now on, or for a `with` block.

    `memory` is a number of bytes or a size such as "2GB"; None lifts the limit. Work that can go in blocks
    then does, and other work that would not fit is refused. The machine's and the container's limits always
    hold. The setting is this thread's, and a thread that has made none follows the main thread's.
    """
    from peakwise_kernels.budget import swap_budget

    undo = ExitStack()
    undo.callback(swap_budget, swap_budget(math.inf if memory is None else parse_size(memory)))
    return undo


def memory_budget() -> int | None:
    """The bytes that `config` allows this thread, or None."""
    from peakwise_kernels.budget import budget

    return None if budget() == math.inf else int(budget())
