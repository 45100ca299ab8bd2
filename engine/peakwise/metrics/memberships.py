"""Reads overlapping clusterings, and groups the rows that both sides treat alike."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from peakwise_kernels import Array

from ..validation import on_host
from .labels import encode_labels, renumber


class Groups(NamedTuple):
    """Rows with the same classes and the same clusters."""

    sizes: Array
    members: Any  # CSR, (groups, classes + clusters), with sorted indices
    n_classes: int
    in_classes: Array  # per group: how many it is in
    in_clusters: Array


def read_both(memberships_true: Any, memberships_pred: Any) -> tuple[Any, Any]:
    """Two boolean CSR arrays with sorted indices, no stored zero and no empty column."""
    true, pred = _read(memberships_true, "memberships_true"), _read(memberships_pred, "memberships_pred")
    if true.shape[0] != pred.shape[0]:
        raise ValueError(
            f"memberships_true has {true.shape[0]:,} rows, but memberships_pred has {pred.shape[0]:,}."
        )
    return true, pred


def _read(memberships: Any, name: str) -> Any:
    is_sparse = bool(sparse.issparse(memberships))
    values = memberships if is_sparse else np.asarray(on_host(memberships))
    if values.ndim == 1 and not is_sparse:
        if len(values) and isinstance(values[0], set | frozenset | list | tuple | np.ndarray):
            raise ValueError(f"{name} holds collections. Make a matrix of them with MultiLabelBinarizer.")
        codes, is_noise = encode_labels(memberships, name)
        return _from_lists(np.append(0, np.cumsum(~is_noise)), codes[~is_noise])
    if values.ndim != 2 or values.shape[0] == 0:
        raise ValueError(f"{name} must be labels or a (rows, clusters) matrix, not of shape {values.shape}.")
    if is_sparse:
        values = sparse.csr_array(values, copy=True)
        values.sum_duplicates()
        values.eliminate_zeros()
        starts, columns, entries = values.indptr, values.indices, values.data
    else:
        places = np.flatnonzero(values != 0)
        starts = np.searchsorted(places, np.arange(len(values) + 1) * values.shape[1])
        columns, entries = places % max(values.shape[1], 1), values.take(places)
    if not (entries == 1).all():
        raise ValueError(f"{name} must hold only 0 and 1, but has {entries[entries != 1].tolist()[0]!r}.")
    return _from_lists(starts, columns)


def _from_lists(starts: Array, columns: Array) -> Any:
    columns = renumber(columns)
    shape = len(starts) - 1, int(columns.max(initial=-1)) + 1
    return sparse.csr_array((np.ones(len(columns), bool), columns, starts), shape=shape)


def extend_subsets(subsets: Array, columns: Array, n_columns: int) -> Array:
    """Numbers for the sets that come of adding a column to each of these numbered sets."""
    return renumber(subsets.astype(np.int64, copy=False) * n_columns + columns)


def group_rows(true: Any, pred: Any) -> Groups:
    joint = sparse.hstack([true, pred], format="csr")
    # Rows are told apart by their first cluster, then their second, and so on. Code 0 is for rows in none.
    codes, n_codes = np.zeros(joint.shape[0], np.int64), 1
    rows: Array = np.flatnonzero(np.diff(joint.indptr))
    places, ends, prefixes = joint.indptr[rows], joint.indptr[rows + 1], codes[rows]
    while len(rows):
        prefixes = extend_subsets(prefixes, joint.indices[places], joint.shape[1])
        codes[rows], n_codes = n_codes + prefixes, n_codes + prefixes.max() + 1
        goes_on = np.flatnonzero(places + 1 < ends)
        rows, places, ends, prefixes = rows[goes_on], places[goes_on] + 1, ends[goes_on], prefixes[goes_on]
    sizes = np.bincount(codes := renumber(codes))
    examples = np.empty(len(sizes), np.int64)
    examples[codes] = np.arange(len(codes))
    in_classes, in_clusters = (np.diff(side.indptr)[examples].astype(np.int64) for side in (true, pred))
    return Groups(sizes, joint[examples], true.shape[1], in_classes, in_clusters)
