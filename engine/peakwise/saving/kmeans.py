"""The state of a model with centres, and of the rows that `partial_fit` adds to."""

import numpy as np

from ..kmeans.parts import Tally
from ..validation import on_host
from .checks import FLOATS, State, checked_array, public_part


def centers_state(fitted: State) -> State:
    """From the estimator's attributes."""
    centers = np.asarray(on_host(fitted["cluster_centers_"]))  # people do assign to it
    centers = centers if centers.dtype in FLOATS else centers.astype(np.float64)
    is_tallied = np.array_equal(centers, fitted.get("_tallied_centers", ()))
    tally = fitted["_tally"]._asdict() if is_tallied else None
    return public_part(fitted) | {"cluster_centers_": centers, "tally": tally}


def restore_centers(state: State) -> State:
    """The estimator's attributes."""
    centers = checked_array(state, "cluster_centers_", FLOATS, (None, state.get("n_features_in_")))
    fitted = public_part(state) | {"_n_features_out": len(centers)}
    if (tally := state["tally"]) is None:
        return fitted
    means = checked_array(tally, "means", FLOATS, centers.shape)
    totals = checked_array(tally, "totals", FLOATS, centers.shape[:1])
    return fitted | {"_tally": Tally(means, totals), "_tallied_centers": centers.copy()}
