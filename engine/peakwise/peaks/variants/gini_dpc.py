"""Density peaks with the radius from a Gini index."""

from .dpc import DPC


class GiniDPC(DPC):
    """The radius of least Gini impurity, and centres by the bends of gamma (after Wang and Zhang, 2018)."""

    radius: float | str = "gini"
    centers: str = "slope"
