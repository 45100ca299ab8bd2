"""The state of `DBSCAN`. New rows are measured against the core rows alone, so no others are kept."""

import numpy as np
from scipy import sparse

from ..dbscan.stages import Cores, rounded_eps
from ..labelling import NOISE
from ..running import open_backend
from ..validation import check_positive, on_host
from .checks import FLOATS, WHOLE, State, checked_array, public_part, require
from .indexes import dtype_of, index_state, restore_index
from .ordering import in_input_order
from .spaces import restore_space, space_state


def dbscan_state(fitted: State) -> State:
    """From the estimator's attributes."""
    state, index = public_part(fitted), None
    if (cores := fitted["_cores"]) is not None:
        with open_backend(fitted["device_"], None, False) as backend:
            members = np.flatnonzero(in_input_order(cores.index, cores.is_core))
            index = index_state(backend, cores.index, members)
        if _are_same(index.get("points"), on_host(state["components_"])):
            state["components_"] = None  # half the file
    space, precision = space_state(fitted["_space"]), fitted["_dtype"].name
    return state | {"space": space, "index": index, "precision": precision, "sparse": fitted["_takes_sparse"]}


def restore_dbscan(state: State) -> State:
    """The estimator's attributes."""
    space, dtype = restore_space(state["space"], state["n_features_in_"]), np.dtype(state["precision"])
    require(dtype in FLOATS, f"its precision is {dtype}")
    fitted = public_part(state) | {"_space": space, "_dtype": dtype, "_takes_sparse": state["sparse"]}
    if state["index"] is None:
        return fitted | {"_cores": None}
    with open_backend(state["device_"], None, False) as backend:
        index = restore_index(backend, state["index"], space, state["n_features_in_"])
        is_exact = index.route not in ("approximate", "nndescent")
        require(is_exact and dtype_of(index) == dtype, "its index has another route or precision")
        check_positive("eps_", state["eps_"])
        labels = checked_array(state, "labels_", WHOLE, (None,), within=(NOISE, state["n_clusters_"] - 1))
        rows = checked_array(
            state, "core_sample_indices_", WHOLE, index.order.shape, within=(0, len(labels) - 1)
        )
        is_core, labels = backend.xp.ones(len(rows), bool), backend.asarray(labels[rows].astype(np.int32))
    if fitted["components_"] is None:
        fitted["components_"] = state["index"]["points"].copy()
    return fitted | {"_cores": Cores(index, is_core, labels, rounded_eps(state["eps_"], dtype))}


def _are_same(points: np.ndarray | None, components: np.ndarray) -> bool:
    if points is None or sparse.issparse(points) or sparse.issparse(components):
        return False
    return points.dtype == components.dtype and np.array_equal(points, components)
