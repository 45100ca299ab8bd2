"""The state of an index: its points in input order, and the name of its route.

An approximate route adds what decides which rows it looks at, so that it finds the same ones after loading.
"""

from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
from scipy import sparse

from peakwise_kernels import Array, Backend, Cells, Index

from ..distances.edges import edges_of_matrix
from ..distances.foreign import Foreign
from ..distances.lookups import StoredIndex
from ..distances.measured import MeasuredTable, values_of
from ..distances.precomputed import Precomputed
from ..distances.spaces import Space, Sphere
from ..distances.stored import DenseTable, SparseTable, StoredRows
from ..neighbors.approximate import ProbedIndex
from ..neighbors.cells import index_centers
from ..neighbors.descent import DescentIndex
from ..neighbors.layers import Layer, Layers
from ..neighbors.reopened import SavedIndex
from ..validation import check_points, on_host
from .checks import FLOATS, State, checked_array, require


def index_state(
    backend: Backend, index: Index, members: Array | None = None, *, with_distances: bool = False
) -> State:
    """`members` are the input rows to keep, if not all. Precomputed distances are kept only on request."""
    if isinstance(index, SavedIndex):
        return index.state
    if isinstance(index, DescentIndex):
        return index_state(backend, index.exact) | {"descent": _descent_state(index)}
    kept = slice(None) if members is None else members
    if isinstance(index, StoredIndex):
        if isinstance(index.rows.table, MeasuredTable):
            return {"route": index.route, "points": values_of(index.rows[kept])}
        state = {"route": index.route, "columns": on_host(index.rows.numbers)[kept]}
        table = index.rows.table
        return state | (_distances_state(table) if with_distances else {"distances": _no_distances(table)})
    searched = index.rows if isinstance(index, ProbedIndex) else index
    points = in_input_order(index, backend.points_at(searched, slice(None)))[kept]
    state = {"route": index.route, "points": points}
    return state | {"cells": _cells_state(index)} if isinstance(index, ProbedIndex) else state


def in_input_order(index: Index, per_position: Array) -> Array:
    """On the host."""
    values = on_host(per_position)
    ordered = np.empty(values.shape, values.dtype)
    ordered[on_host(index.order)] = values
    return ordered


def restore_index(backend: Backend, state: State, space: Space, n_columns: int) -> SavedIndex:
    """Checks all that its search will rely on."""
    route = state["route"]
    if isinstance(space, Precomputed):
        n_rows, routes = _check_distances(state, n_columns), ["precomputed"]
    else:
        n_rows = _check_points(state, space, 3 if isinstance(space, Sphere) else n_columns)
        routes = ["pairs"] if isinstance(space, Foreign) else ["kdtree", "tiles", "approximate"]
    require(n_rows and route in routes, f"its index has {n_rows} rows and the route {route!r}")
    if route == "approximate":
        require(space.metric.sums_squares and "descent" not in state, "its cells do not suit its metric")
        _check_cells(state["cells"], state["points"])
    if "descent" in state:
        require(route != "precomputed", "its route does not suit its metric")
        _check_descent(state["descent"], n_rows, route)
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
        points = StoredRows(_table(backend, state), backend.asarray(state["columns"]))
    elif isinstance(space, Foreign):
        points = StoredRows(
            MeasuredTable(state["points"]), np.arange(state["points"].shape[0], dtype=np.int32)
        )
    else:
        points = backend.asarray(state["points"])
        backend.require_memory(2 * points.nbytes, "The model's own rows take that much. Allow more.")
    if state["route"] == "approximate":
        return _probed_index(backend, state["cells"], points, space)
    exact = backend.build_index(points, state["route"], space.metric)
    return _descent_index(backend, state["descent"], exact, points) if "descent" in state else exact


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


# Precomputed distances


def _no_distances(table: DenseTable | SparseTable) -> Array:
    return np.empty((0, table.n_columns), table.values.dtype)


def _distances_state(table: DenseTable | SparseTable) -> State:
    if isinstance(table, DenseTable):
        return {"distances": table.values}
    starts, columns, lengths = table.on_host
    matrix = sparse.csr_array((lengths[:-1], columns[:-1], starts), (table.n_columns, table.n_columns))
    return {"distances": matrix, "list_length": table.list_length}


def _check_distances(state: State, n_columns: int) -> int:
    distances = state["distances"]
    require(distances.shape in ((0, n_columns), (n_columns, n_columns)), "its distances are not square")
    values = distances.ravel() if isinstance(distances, np.ndarray) else distances.data
    checked_array({"distances": values}, "distances", FLOATS, (None,))
    columns = checked_array(state, "columns", np.int32, (None,), within=(0, n_columns - 1))
    require((np.diff(columns) > 0).all(), "its columns do not ascend")
    return len(columns)


def _table(backend: Backend, state: State) -> DenseTable | SparseTable:
    if not sparse.issparse(distances := state["distances"]):
        return DenseTable(backend.asarray(distances))
    edges = replace(edges_of_matrix(distances), list_length=int(state["list_length"]))
    return SparseTable(backend, edges, both_ways=True)


# The approximate route


def _cells_state(index: ProbedIndex) -> State:
    """A row in no cell has the number of cells as its cell."""
    cell = np.searchsorted(on_host(index.cells.starts)[1:], np.arange(len(index.order)), side="right")
    return {
        "centers": index.cells.centers,
        "cell": in_input_order(index, cell.astype(np.int32)),
        "radius": in_input_order(index, index.radii),
        "n_neighbors": index.k,
        "cosine": float(index.cosine),
    }


def _check_cells(state: State, points: Array) -> None:
    n_rows, width = points.shape
    centers = checked_array(state, "centers", points.dtype, (None, width))
    require(check_points(centers, reset=False).dtype == points.dtype, "its cells are too far out")
    cell = checked_array(state, "cell", np.int32, (n_rows,), within=(0, len(centers)))
    checked_array(state, "radius", points.dtype, (n_rows,), within=(0, np.inf))
    sizes = np.bincount(cell, minlength=len(centers))[: len(centers)]
    k = state["n_neighbors"]
    require(sizes.all() and isinstance(k, int) and 0 < k < sizes.sum(), "its cells hold too few rows")
    require(0 <= state["cosine"] <= 2, "its cone is out of range")


def _probed_index(backend: Backend, state: State, points: Array, space: Space) -> ProbedIndex:
    order = np.lexsort((state["radius"], state["cell"])).astype(np.int32)
    starts = np.searchsorted(state["cell"][order], np.arange(len(state["centers"]) + 1)).astype(np.int32)
    cells = Cells(*map(backend.asarray, (order, starts, state["centers"])))
    rows, centers = backend.index_cells(points, cells, space.metric), index_centers(backend, cells.centers)
    radii, cosine = backend.asarray(state["radius"][order]), float(state["cosine"])
    return ProbedIndex(rows, cells, centers, radii, state["n_neighbors"], cosine, 1.0, None, None)


# The route through pynndescent


def _descent_state(index: DescentIndex) -> State:
    state: State = {"min_recall": float(index.min_recall), "seed": index.seed}
    if index.layers is None:
        return state
    return state | {"layers": [layer._asdict() for layer in index.layers.layers], "top": index.layers.top}


def _check_descent(state: State, n_rows: int, route: str) -> None:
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


def _descent_index(backend: Backend, state: State, exact: Index, points: Array) -> Index:
    index = DescentIndex(exact, points, state["min_recall"], state["seed"])
    if "layers" in state:
        layers = [
            Layer(*(backend.asarray(layer[name]) for name in Layer._fields)) for layer in state["layers"]
        ]
        index.layers = Layers(points, exact.metric, layers, backend.asarray(state["top"]))
    return cast(Index, index)
