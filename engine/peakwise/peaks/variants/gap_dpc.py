"""Density peaks with centres by gaps."""

from .dpc import DPC


class GapDPC(DPC):
    """Classic density peaks, with centres up to the last wide gap in gamma (after Flores and Garza, 2020)."""

    centers: str = "gap"
