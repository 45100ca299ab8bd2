"""The state of `DensityPeaks`. What the fit kept by position goes by distinct row, in input order."""

import numpy as np

from peakwise_kernels import Array, Backend
from peakwise_kernels.cpu.merging.sweep import Merges

from ..neighbors.distinct import DistinctRows
from ..neighbors.reopened import SavedIndex
from ..peaks.noise import Relief
from ..peaks.parents import NO_PARENT, DecisionGraph
from ..peaks.saddle.tree import PeakTree
from ..running import open_backend
from ..validation import on_host
from .checks import FLOATS, State, checked_array, public_part, require
from .indexes import dtype_of, index_state, restore_index
from .ordering import in_input_order
from .spaces import restore_space, space_state
from .trees import checked_pairs


def peaks_state(fitted: State) -> State:
    """From the estimator's attributes."""
    rows, tree, relief = fitted["_rows"], fitted["_tree"], fitted["_relief"]
    with open_backend(fitted["device_"], None, False) as backend:
        # A halo is all that a new cut measures anything for.
        index = index_state(backend, rows.index, with_distances=fitted["halo_"] is not None)
        has_copies = len(rows) < len(rows.position)
        distinct = {
            "of_row": on_host(rows.index.order).take(on_host(rows.position)) if has_copies else None,
            "first_row": in_input_order(rows.index, rows.source) if has_copies else None,
            "weight": in_input_order(rows.index, rows.weights) if rows.is_weighted else None,
            "rank": in_input_order(rows.index, fitted["_decision"].rank),
            "reach": in_input_order(rows.index, fitted["_neighborhood"]),
            "height": in_input_order(rows.index, relief.heights),
            "is_lonely": in_input_order(rows.index, relief.is_lonely),
            "dimension": relief.dimension,
            "list_length": relief.k,
            "row_bytes": fitted["_row_bytes"],
        }
        merges = tree and {
            "basin": in_input_order(rows.index, tree.basins),
            **tree.merges._asdict(),
            "n_significant": tree.n_significant,
        }
    space = space_state(fitted["_space"])
    return public_part(fitted) | {"space": space, "index": index, "distinct": distinct, "merges": merges}


def restore_peaks(state: State) -> State:
    """The estimator's attributes."""
    space = restore_space(state["space"], state["n_features_in_"])
    with open_backend(state["device_"], None, False) as backend:
        index = restore_index(backend, state["index"], space, state["n_features_in_"])
        n_rows, distinct = len(state["labels_"]), state["distinct"]
        rows = _distinct_rows(distinct, index, n_rows)
        decision = _decision_graph(state, rows, dtype_of(index))
        labels = checked_array(state, "labels_", np.int32, (n_rows,), within=(-1, state["n_clusters_"] - 1))
        reach = checked_array(distinct, "reach", FLOATS, (len(rows),), within=(0, np.inf))
        require(state["radius_"] is None or 0 <= state["radius_"] < np.inf, "its radius is out of range")
        weights, source, position = map(backend.asarray, (rows.weights, rows.source, rows.position))
        return public_part(state) | {
            "_space": space,
            "_rows": DistinctRows(index, weights, rows.is_weighted, source, position, None),
            "_decision": DecisionGraph(*map(backend.asarray, decision)),
            "_tree": state["merges"] and _peak_tree(backend, state["merges"], decision.rank),
            "_labels": backend.asarray(labels[rows.source]),
            "_neighborhood": backend.asarray(reach),
            "_relief": _relief(backend, distinct, len(rows)),
            "_row_bytes": int(distinct["row_bytes"]),
            "_derived": {},
        }


def _relief(backend: Backend, state: State, n_distinct: int) -> Relief:
    heights = checked_array(state, "height", np.float32, (n_distinct,))
    is_lonely = checked_array(state, "is_lonely", np.bool_, (n_distinct,))
    dimension, k = float(state["dimension"]), int(state["list_length"])
    require(1 <= dimension < np.inf and 0 <= k < n_distinct, "its heights are out of range")
    return Relief(backend.asarray(heights), backend.asarray(is_lonely), dimension, k)


def _distinct_rows(state: State, index: SavedIndex, n_rows: int) -> DistinctRows:
    n_distinct = len(index.order)
    if state["of_row"] is None:
        require(n_distinct == n_rows, "its labels are not one for each point")
        source = position = np.arange(n_rows, dtype=np.int32)
    else:
        source = checked_array(state, "first_row", np.int32, (n_distinct,), within=(0, n_rows - 1))
        position = checked_array(state, "of_row", np.int32, (n_rows,), within=(0, n_distinct - 1))
    is_weighted = state["weight"] is not None
    weights = (
        checked_array(state, "weight", np.float64, (n_distinct,)) if is_weighted else np.ones(n_distinct)
    )
    return DistinctRows(index, weights, is_weighted, source, position, None)


def _decision_graph(state: State, rows: DistinctRows, dtype: np.dtype) -> DecisionGraph:
    shape, n_rows = rows.position.shape, len(rows.position)
    density = checked_array(state, "density_", np.float64, shape)[rows.source]
    delta = checked_array(state, "delta_", dtype, shape)[rows.source]
    parent = checked_array(state, "parent_", np.int32, shape, within=(NO_PARENT, n_rows - 1))[rows.source]
    parent = np.where(parent == NO_PARENT, NO_PARENT, rows.position[parent])
    rank = checked_array(state["distinct"], "rank", np.int32, (len(rows),), within=(0, len(rows) - 1))
    require(np.bincount(rank, minlength=len(rank)).all(), "two rows have one rank")
    # Labels are handed down from the densest row, which must be reached from every other.
    climbs = np.where(parent == NO_PARENT, rank == 0, rank[parent] < rank)
    with np.errstate(over="ignore"):
        require(climbs.all() and np.isfinite(density * delta).all(), "its decision graph is no tree")
    return DecisionGraph(density, rank, delta, parent)


def _peak_tree(backend: Backend, state: State, rank: Array) -> PeakTree:
    pairs = checked_pairs(state)
    evidence, sizes = (
        checked_array(state, name, FLOATS, (len(pairs),), within=(-np.inf, np.inf))
        for name in Merges._fields[1:]
    )
    basins = checked_array(state, "basin", np.int32, rank.shape, within=(0, len(pairs)))
    top_ranks = np.full(len(pairs) + 1, len(rank), np.int32)
    np.minimum.at(top_ranks, basins, rank)
    require(top_ranks.max() < len(rank), "a basin is empty")
    by_rank = np.empty_like(rank)
    by_rank[rank] = np.arange(len(rank))
    merges = Merges(pairs, evidence, sizes)
    return PeakTree(
        backend.asarray(basins), by_rank[top_ranks], top_ranks, merges, int(state["n_significant"])
    )
