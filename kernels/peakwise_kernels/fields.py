"""What a device must offer for sums and borders over the pairs within a radius."""

from typing import Protocol


class Fields(Protocol): ...
