"""Checks on the options of `DensityPeaks`, each alone and together."""

from typing import Any

import numpy as np

from ..validation import check_choice, check_count, check_positive, check_switch
from .checks import check_between
from .density import NEIGHBOR_DENSITIES, RADIUS_DENSITIES
from .rule_names import CENTER_RULES
from .rules.centers import check_center_params
from .rules.radius import check_radius


def radius_rule(model: Any) -> float | str | None:
    return "fraction" if model.radius is None and model.density in RADIUS_DENSITIES else model.radius


def check_options(model: Any) -> None:
    for name in ("n_clusters", "n_neighbors", "min_cluster_size"):
        check_count(name, getattr(model, name))
    check_choice("density", model.density, NEIGHBOR_DENSITIES + RADIUS_DENSITIES)
    check_switch("halo", model.halo)
    check_radius(radius_rule(model), model.radius_params)
    check_center_params(model.centers, model.centers_params)
    if model.radius is not None and model.density in NEIGHBOR_DENSITIES and not model.halo:
        raise ValueError(f"density={model.density!r} has no use for a radius. Choose 'cutoff' or 'gaussian'.")
    if isinstance(model.centers, str):
        check_choice("centers, unless row numbers,", model.centers, ["saddle", "gamma", *CENTER_RULES])
        if model.centers in CENTER_RULES and model.n_clusters is not None:
            raise ValueError(f"centers={model.centers!r} finds the number itself. Leave n_clusters out.")
        if model.centers == "gamma" and model.n_clusters is None:
            raise ValueError("centers='gamma' needs n_clusters. The default, 'saddle', finds the number.")
    elif model.n_clusters is not None and model.n_clusters != np.size(model.centers):
        raise ValueError(
            f"n_clusters is {model.n_clusters}, but centers names {np.size(model.centers)} rows."
        )
    if model.min_cluster_size is not None and not model._merges_saddles():
        raise ValueError("min_cluster_size works only with centers='saddle'.")
    if model.noise is not None and not model._finds_noise():
        check_between("noise, unless 'auto' or None,", model.noise, 0, 1)
    if model.max_radius is not None:
        check_positive("max_radius", model.max_radius)
        if model.n_clusters is not None:
            raise ValueError("max_radius divides wide clusters, so n_clusters cannot be kept. Give only one.")
