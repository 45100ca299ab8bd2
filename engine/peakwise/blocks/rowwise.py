"""Runs a method whose answer for a row depends on that row alone."""

from collections.abc import Callable
from typing import Any, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])


def in_blocks(method: Method) -> Method:
    return method
