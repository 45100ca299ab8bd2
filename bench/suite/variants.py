"""The variants by kind, and the settings that benchmarks give them."""

from peakwise.peaks.variants.families import ListVariant, RadiusVariant
from peakwise.registry import VARIANTS, method_class

ON_LISTS = [name for name in VARIANTS if issubclass(method_class(name), ListVariant) and name != "rdpc-dss"]
ON_ALL_PAIRS = [name for name in VARIANTS if issubclass(method_class(name), RadiusVariant)]
_NEED_SCALING = ("dpc-dbfn", "dpc-knn", "dlore-dpc")


def takes_count(name):
    """Those whose point is a rule for the count are not given it."""
    is_rule = name in ("woa-dpc", "gini-dpc", "gap-dpc", "dpc-gev", "dpc-ci")
    return not is_rule and "n_clusters" in method_class(name)().get_params()


def make_variant(name, n_clusters, device="cpu"):
    """With 30 neighbours, where it takes a number."""
    model = method_class(name)(device=device)
    options = {"n_neighbors": 30, "n_clusters": n_clusters if takes_count(name) else None}
    model.set_params(**{option: value for option, value in options.items() if option in model.get_params()})
    return model.set_params(scale=True) if name in _NEED_SCALING else model
