"""What a device must offer for counts and look-ups on tables of codes."""

from typing import Protocol


class Categories(Protocol): ...
