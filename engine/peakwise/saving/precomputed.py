"""The state of a table of precomputed distances."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from peakwise_kernels import Array, Backend

from ..distances.edges import edges_of_matrix
from ..distances.stored import DenseTable, SparseTable
from .checks import FLOATS, State, checked_array, require


def no_distances(table: DenseTable | SparseTable) -> Array:
    return np.empty((0, table.n_columns), table.values.dtype)


def distances_state(table: DenseTable | SparseTable) -> State:
    if isinstance(table, DenseTable):
        return {"distances": table.values}
    starts, columns, lengths = table.on_host
    matrix = sparse.csr_array((lengths[:-1], columns[:-1], starts), (table.n_columns, table.n_columns))
    return {"distances": matrix, "list_length": table.list_length}


def check_distances(state: State, n_columns: int) -> int:
    distances = state["distances"]
    require(distances.shape in ((0, n_columns), (n_columns, n_columns)), "its distances are not square")
    values = distances.ravel() if isinstance(distances, np.ndarray) else distances.data
    checked_array({"distances": values}, "distances", FLOATS, (None,))
    columns = checked_array(state, "columns", np.int32, (None,), within=(0, n_columns - 1))
    require((np.diff(columns) > 0).all(), "its columns do not ascend")
    return len(columns)


def restore_table(backend: Backend, state: State) -> DenseTable | SparseTable:
    if not sparse.issparse(distances := state["distances"]):
        return DenseTable(backend.asarray(distances))
    edges = replace(edges_of_matrix(distances), list_length=int(state["list_length"]))
    return SparseTable(backend, edges, both_ways=True)
