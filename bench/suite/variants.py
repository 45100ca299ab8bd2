"""Time and peak memory of the published variants, with kernels already compiled."""

from peakwise.peaks.variants.families import ListVariant, RadiusVariant
from peakwise.registry import VARIANTS, method_class
from peakwise_kernels import DeviceError

from .data import mixture

ON_LISTS = [name for name in VARIANTS if issubclass(method_class(name), ListVariant) and name != "rdpc-dss"]
ON_ALL_PAIRS = [name for name in VARIANTS if issubclass(method_class(name), RadiusVariant)]
_NEED_SCALING = ("dpc-dbfn", "dpc-knn", "dlore-dpc")
N_ROWS = dict.fromkeys(VARIANTS, 100_000) | dict.fromkeys(ON_ALL_PAIRS, 20_000) | {"rdpc-dss": 3000}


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


class Variants:
    params = (list(VARIANTS), ["cpu", "cuda"])
    param_names = ("method", "device")

    def setup(self, method, device):
        self.X, self.model = mixture(N_ROWS[method], 2)[0], make_variant(method, 10, device)
        try:
            self.model.fit(self.X)
        except DeviceError as error:
            raise NotImplementedError from error  # asv skips it

    def time_fit(self, method, device):
        self.model.fit(self.X)

    def peakmem_fit(self, method, device):
        self.model.fit(self.X)

    def track_clusters(self, method, device):
        return self.model.n_clusters_

    track_clusters.unit = "clusters"
