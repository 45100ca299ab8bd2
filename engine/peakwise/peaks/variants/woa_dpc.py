"""WOA-DPC."""

from .dpc import DPC


class WOADPC(DPC):
    """Classic density peaks at the radius that scores best (after Wang, Zhang and Zhang, 2021).

    The score is the silhouette and the search a grid, unless `radius_params` names a `scoring` function or
    the `optimizer` "whale".
    """

    radius: float | str = "search"
