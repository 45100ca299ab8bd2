"""The state of a space: its metric as it was at the fit, and what it took from the rows."""

from typing import Any

import numpy as np

from ..distances.choice import choose_space
from ..distances.foreign import FOREIGN_METRICS, SPARSE_TILE_METRICS, Foreign
from ..distances.mahalanobis import Whitened
from ..distances.precomputed import Precomputed
from ..distances.spaces import Space, Sphere, Torus
from .checks import State, checked_array, require


def space_state(space: Space) -> State:
    if isinstance(space, Foreign):
        return {
            "metric": space.name,
            "params": space.params,
            "sparse": space.is_sparse,
            "n_rows": space.n_rows,
        }
    if isinstance(space, Whitened):
        return {"metric": "mahalanobis", "mean": space.mean, "axes": space.axes}
    if isinstance(space, Precomputed):
        return {"metric": "precomputed", "params": {"squared": space.squared}}
    params: dict[str, Any] = {}
    if isinstance(space, Sphere):
        params = {"degrees": space.turn == 360, "sphere_radius": space.metric.sphere_radius}
    elif isinstance(space, Torus):
        params = {"periods": list(space.metric.periods)}
    return {"metric": space.metric.name, "params": params}


def restore_space(state: State, n_columns: int) -> Space:
    name = state["metric"]
    if "sparse" in state:
        require(name in (*FOREIGN_METRICS, *SPARSE_TILE_METRICS), f"{name!r} is no known metric")
        require(state["sparse"] or name in FOREIGN_METRICS, f"{name} rows are not sparse")
        foreign = Foreign(name, state["params"], is_sparse=bool(state["sparse"]))
        foreign.fit_shape(int(state["n_rows"]), n_columns)
        return foreign
    space = choose_space(name, state.get("params"))
    if isinstance(space, Whitened):
        space.mean = checked_array(state, "mean", np.float64, (n_columns,))
        space.axes = checked_array(state, "axes", np.float64, (n_columns, n_columns))
    if isinstance(space, Torus):
        require(len(space.metric.periods) == n_columns, "its periods are not one for each column")
    return space
