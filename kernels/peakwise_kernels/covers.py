"""What a device must offer for the covers of overlapping clustering."""

from typing import Protocol


class Covers(Protocol): ...
