"""A metric in the form in which it travels to the helper process."""

from collections.abc import Callable, Mapping
from typing import Any


def pack_metric(metric: str | Callable[..., float], params: Mapping[str, Any]) -> bytes:
    """Unlike `pickle`, this takes lambdas and functions that are defined in a script."""
    from numba.core import serialize

    try:
        # A compiled function's own pickle changes as it is used, which would have it compiled again.
        return bytes(serialize.dumps((getattr(metric, "py_func", metric), dict(params))))
    except Exception as error:
        raise ValueError(f"The metric cannot be sent to pynndescent's process: {error}") from error
