"""What the approximate route adds to the state of an index."""

import numpy as np

from peakwise_kernels import Array, Backend, Cells

from ..distances.spaces import Space
from ..neighbors.approximate import ProbedIndex
from ..neighbors.cells import index_centers
from ..validation import check_points, on_host
from .checks import State, checked_array, require
from .ordering import in_input_order


def cells_state(index: ProbedIndex) -> State:
    """A row in no cell has the number of cells as its cell."""
    cell = np.searchsorted(on_host(index.cells.starts)[1:], np.arange(len(index.order)), side="right")
    return {
        "centers": index.cells.centers,
        "cell": in_input_order(index, cell.astype(np.int32)),
        "radius": in_input_order(index, index.radii),
        "n_neighbors": index.k,
        "cosine": float(index.cosine),
    }


def check_cells(state: State, points: Array) -> None:
    n_rows, width = points.shape
    centers = checked_array(state, "centers", points.dtype, (None, width))
    require(check_points(centers, reset=False).dtype == points.dtype, "its cells are too far out")
    cell = checked_array(state, "cell", np.int32, (n_rows,), within=(0, len(centers)))
    checked_array(state, "radius", points.dtype, (n_rows,), within=(0, np.inf))
    sizes = np.bincount(cell, minlength=len(centers))[: len(centers)]
    k = state["n_neighbors"]
    require(sizes.all() and isinstance(k, int) and 0 < k < sizes.sum(), "its cells hold too few rows")
    require(0 <= state["cosine"] <= 2, "its cone is out of range")


def restore_cells(backend: Backend, state: State, points: Array, space: Space) -> ProbedIndex:
    order = np.lexsort((state["radius"], state["cell"])).astype(np.int32)
    starts = np.searchsorted(state["cell"][order], np.arange(len(state["centers"]) + 1)).astype(np.int32)
    cells = Cells(*map(backend.asarray, (order, starts, state["centers"])))
    rows, centers = backend.index_cells(points, cells, space.metric), index_centers(backend, cells.centers)
    radii, cosine = backend.asarray(state["radius"][order]), float(state["cosine"])
    return ProbedIndex(rows, cells, centers, radii, state["n_neighbors"], cosine, 1.0, None, None)
