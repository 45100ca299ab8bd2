"""The state of an index: its points in input order, and the name of its route.

An approximate route adds what decides which rows it looks at, so that it finds the same ones after loading.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from peakwise_kernels import Array, Backend, Index

from ..distances.foreign import Foreign
from ..distances.lookups import StoredIndex
from ..distances.measured import MeasuredTable, values_of
from ..distances.precomputed import Precomputed
from ..distances.spaces import Space, Sphere
from ..distances.stored import StoredRows
from ..neighbors.approximate import ProbedIndex
from ..neighbors.descent import DescentIndex
from ..neighbors.reopened import SavedIndex
from ..validation import check_points, on_host
from .cells import cells_state, check_cells, restore_cells
from .checks import FLOATS, State, checked_array, require
from .descent import check_descent, descent_state, restore_descent
from .ordering import in_input_order
from .precomputed import check_distances, distances_state, no_distances, restore_table


def index_state(
    backend: Backend, index: Index, members: Array | None = None, *, with_distances: bool = False
) -> State:
    """`members` are the input rows to keep, if not all. Precomputed distances are kept only on request."""
    if isinstance(index, SavedIndex):
        return index.state
    if isinstance(index, DescentIndex):
        return index_state(backend, index.exact) | {"descent": descent_state(index)}
    kept = slice(None) if members is None else members
    if isinstance(index, StoredIndex):
        if isinstance(index.rows.table, MeasuredTable):
            return {"route": index.route, "points": values_of(index.rows[kept])}
        state = {"route": index.route, "columns": on_host(index.rows.numbers)[kept]}
        table = index.rows.table
        return state | (distances_state(table) if with_distances else {"distances": no_distances(table)})
    searched = index.rows if isinstance(index, ProbedIndex) else index
    points = in_input_order(index, backend.points_at(searched, slice(None)))[kept]
    state = {"route": index.route, "points": points}
    return state | {"cells": cells_state(index)} if isinstance(index, ProbedIndex) else state


def restore_index(backend: Backend, state: State, space: Space, n_columns: int) -> SavedIndex:
    """Checks all that its search will rely on."""
    route = state["route"]
    if isinstance(space, Precomputed):
        n_rows, routes = check_distances(state, n_columns), ["precomputed"]
    else:
        n_rows = _check_points(state, space, 3 if isinstance(space, Sphere) else n_columns)
        routes = ["pairs"] if isinstance(space, Foreign) else ["kdtree", "tiles", "approximate"]
    require(n_rows and route in routes, f"its index has {n_rows} rows and the route {route!r}")
    if route == "approximate":
        require(space.metric.sums_squares and "descent" not in state, "its cells do not suit its metric")
        check_cells(state["cells"], state["points"])
    if "descent" in state:
        require(route != "precomputed", "its route does not suit its metric")
        check_descent(state["descent"], n_rows, route)
    order = backend.xp.arange(n_rows, dtype=np.int32)
    return SavedIndex(
        "nndescent" if "descent" in state else route,
        space.metric,
        order,
        state,
        partial(_build, state, space),
    )


def dtype_of(index: SavedIndex) -> Any:
    """Of its points or distances."""
    return index.state["distances" if "distances" in index.state else "points"].dtype


def _build(state: State, space: Space, backend: Backend) -> Index:
    if isinstance(space, Precomputed):
        points = StoredRows(restore_table(backend, state), backend.asarray(state["columns"]))
    elif isinstance(space, Foreign):
        points = StoredRows(
            MeasuredTable(state["points"]), np.arange(state["points"].shape[0], dtype=np.int32)
        )
    else:
        points = backend.asarray(state["points"])
        backend.require_memory(2 * points.nbytes, "The model's own rows take that much. Allow more.")
    if state["route"] == "approximate":
        return restore_cells(backend, state["cells"], points, space)
    exact = backend.build_index(points, state["route"], space.metric)
    return restore_descent(backend, state["descent"], exact, points) if "descent" in state else exact


def _check_points(state: State, space: Space, width: int) -> int:
    points = state["points"]
    if isinstance(space, Foreign) and space.is_sparse:
        is_usual = isinstance(points, sparse.csr_array) and points.has_canonical_format
        require(is_usual and points.shape[1] == width, "its points are not sparse rows of the fitted width")
        values = checked_array({"points": points.data}, "points", FLOATS, (None,))[:, None]
    else:
        values = checked_array(state, "points", FLOATS, (None, width))
    if values.size:
        require(check_points(values, reset=False).dtype == values.dtype, "its points are too large to square")
    return int(points.shape[0])
