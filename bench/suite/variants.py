"""The variants by kind."""

from peakwise.peaks.variants.families import RadiusVariant
from peakwise.registry import VARIANTS, method_class

ON_ALL_PAIRS = [name for name in VARIANTS if issubclass(method_class(name), RadiusVariant)]


def takes_count(name):
    """Those whose point is a rule for the count are not given it."""
    is_rule = name in ("woa-dpc", "gini-dpc", "gap-dpc", "dpc-gev", "dpc-ci")
    return not is_rule and "n_clusters" in method_class(name)().get_params()
