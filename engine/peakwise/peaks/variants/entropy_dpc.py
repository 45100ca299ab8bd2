"""Density peaks with the radius from a data field's entropy."""

from .dpc import DPC


class EntropyDPC(DPC):
    """Classic density peaks at the radius where the potentials have least entropy (Wang and others, 2016)."""

    radius: float | str = "entropy"
