"""What a device must offer for passes over neighbour lists for the published variants."""

from typing import Protocol


class Lists(Protocol): ...
