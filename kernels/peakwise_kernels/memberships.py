"""What a device must offer for fuzzy memberships and stream updates."""

from typing import Protocol


class Memberships(Protocol): ...
