"""What the backends for other kinds of rows and indexes share."""

from typing import Any

from peakwise_kernels import Backend


class Wrapper:
    """Takes over some operations of a `plain` backend, whose protocol says what each gives."""

    def __init__(self, plain: Backend) -> None:
        self.plain, self.xp = plain, plain.xp

    def __getattr__(self, name: str) -> Any:
        return getattr(self.plain, name)
