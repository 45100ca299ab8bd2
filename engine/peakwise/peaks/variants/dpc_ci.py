"""DPC-CI."""

from .dpc import DPC


class DPCCI(DPC):
    """Classic density peaks, with centres by Chebyshev's inequality (after Ding and others, 2018)."""

    centers: str = "chebyshev"
