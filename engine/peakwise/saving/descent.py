"""What the route through pynndescent adds to the state of an index."""

from typing import cast

import numpy as np

from peakwise_kernels import Array, Backend, Index

from ..neighbors.descent import DescentIndex
from ..neighbors.layers import Layer, Layers
from .checks import State, checked_array, require


def descent_state(index: DescentIndex) -> State:
    state: State = {"min_recall": float(index.min_recall), "seed": index.seed}
    if index.layers is None:
        return state
    return state | {"layers": [layer._asdict() for layer in index.layers.layers], "top": index.layers.top}


def check_descent(state: State, n_rows: int, route: str) -> None:
    require(0 < state["min_recall"] <= 1 and isinstance(state["seed"], int), "its search is out of range")
    if "layers" not in state:
        return
    below = np.arange(n_rows)
    require(route != "kdtree" and np.array_equal(state["layers"][0]["rows"], below), "its layers lack rows")
    for layer in state["layers"]:
        rows = checked_array(layer, "rows", np.int32, (None,))
        links = checked_array(layer, "links", np.int32, (len(rows), None))
        is_nested = np.isin(rows, below).all() and np.isin(links, np.append(rows, -1)).all()
        require(links.size and is_nested and (np.diff(rows) > 0).all(), "its layers name missing rows")
        below = rows
    top = checked_array(state, "top", np.int32, (None,))
    require(len(top) and np.isin(top, below).all(), "its top layer names missing rows")


def restore_descent(backend: Backend, state: State, exact: Index, points: Array) -> Index:
    index = DescentIndex(exact, points, state["min_recall"], state["seed"])
    if "layers" in state:
        layers = [
            Layer(*(backend.asarray(layer[name]) for name in Layer._fields)) for layer in state["layers"]
        ]
        index.layers = Layers(points, exact.metric, layers, backend.asarray(state["top"]))
    return cast(Index, index)
