"""DPC-GEV."""

from .dpc import DPC


class DPCGEV(DPC):
    """Classic density peaks, with centres beyond a fitted extreme value law (after Ding and others, 2018)."""

    centers: str = "gev"
