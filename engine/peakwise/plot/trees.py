"""The top of a tree of merges: a hierarchy's dendrogram, or the tree of density peaks."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb

from peakwise_kernels import Array

from ..hierarchy.bisecting import BisectingKMeans
from ..hierarchy.tree import MergeTree
from ..validation import check_count, on_host
from .axes import INK, add_notes, axes_or_new, counted, mark_level, name_axes, scale_by_logarithm
from .models import fitted_array, inner_model, is_model, read_labels
from .palette import label_colors
from .points import MOST_NUMBERED, number_points

_MIXED = -2  # the label of a branch that holds several clusters
_USUAL_BRANCHES, _MOST_CLUSTERS = 24, 80
_WIDEST_LINEAR = 20  # the highest merge, over a low one
_REMEDY = (
    "A tree needs a fitted hierarchy, or DensityPeaks with centers='saddle' that was not fitted on Dask."
)


class Tree(NamedTuple):
    children: Array  # as in SciPy, merge i makes node n_leaves + i
    heights: Array
    leaves: Array  # of each row
    height_name: str
    leaf_name: str


def tree(model: Any, ax: Axes | None = None, *, labels: Any = None, n_branches: int | None = None) -> Axes:
    """Draw the last merges of a tree, with each cluster's branches in its colour.

    Parameters
    ----------
    model : a fitted `DensityPeaks`, `AgglomerativeClustering` or `BisectingKMeans`, or a linkage matrix
        The model may be inside a `TableModel`.
    ax : Axes, optional
    labels : integer array of shape (n_rows,), optional
        The colours, such as those of a `cut`. By default the model's own.
    n_branches : int, optional
        How many branches to show. By default a few more than there are clusters; beyond 80 clusters, 24.
    """
    check_count("n_branches", n_branches)
    whole = _read_tree(inner_model(model))
    if labels is None:
        labels = model if is_model(model) else np.full(len(whole.leaves), -1)
    labels, ax = read_labels(labels, len(whole.leaves)), axes_or_new(ax)
    n_leaves, n_clusters = len(whole.heights) + 1, len(np.unique(labels[labels >= 0]))
    usual = max(3 * n_clusters // 2 + 6, _USUAL_BRANCHES) if n_clusters <= _MOST_CLUSTERS else _USUAL_BRANCHES
    count = min(n_branches or usual, n_leaves)
    children, branches = _top_of(whole, count)
    owners = _find_owners(children, branches, labels) if n_clusters else np.full(2 * count - 1, _MIXED)
    heights, notes = _fit_heights(ax, whole.heights[n_leaves - count :], count)
    places = _place(children)
    _draw_branches(ax, children, places, heights, owners)
    _mark_clusters(ax, children, places, heights, owners)
    has_room = count <= 7 * ax.get_window_extent().width / ax.figure.dpi
    sizes = [f"{size:,}" for size in np.bincount(branches, minlength=count)] if has_room else []
    ax.set_xticks(places[: len(sizes)], sizes, rotation=90 if count > 6 else 0, fontsize="small")
    name_axes(ax, "rows in the branch" if has_room else "", whole.height_name)
    if count < n_leaves:
        notes.insert(0, f"the top {count:,} branches of a tree of {counted(n_leaves, whole.leaf_name)}")
    if n_clusters and (owners[:count] == _MIXED).any():
        notes.append("a dark branch holds several clusters")
    add_notes(ax, notes)
    return ax


def has_tree(model: Any) -> bool:
    """Without building the linkage matrix."""
    return getattr(inner_model(model), "_tree", None) is not None


def _read_tree(model: Any) -> Tree:
    if not is_model(model):
        return _read_linkage(np.asarray(on_host(model), np.float64))
    if has_tree(model) and hasattr(model._tree, "basins"):
        return _read_peaks(model)
    whole = _read_linkage(fitted_array(model, "linkage_matrix_", _REMEDY))
    if isinstance(model, BisectingKMeans):
        return Tree(*whole[:2], on_host(model.labels_), "inertia before the split", "cluster")
    return whole


def _read_linkage(matrix: Array) -> Tree:
    if matrix.ndim != 2 or matrix.shape[1] != 4 or np.isnan(matrix).any():
        raise ValueError(f"A linkage matrix has four columns and no NaN. This has the shape {matrix.shape}.")
    n_merges = len(matrix)
    children = matrix[:, :2].clip(-1, 2 * n_merges).astype(np.intp)
    is_in_order = (children >= 0).all() and (n_merges + np.arange(n_merges) >= children.T).all()
    if not is_in_order or np.bincount(children.ravel()).max(initial=0) > 1:
        raise ValueError("This is no linkage matrix: each row must join two unused leaves or earlier rows.")
    return Tree(children, matrix[:, 2], np.arange(n_merges + 1), "distance of the merge", "row")


def _read_peaks(model: Any) -> Tree:
    merges = model._tree.merges
    heights = np.maximum.accumulate(merges.evidence)
    # No cut undoes the merge of too small a peak, so those go first.
    is_open = merges.lesser_size >= (model.min_cluster_size or 0)
    order = np.argsort(is_open, kind="stable")
    heights = np.where(is_open, heights, heights.min(initial=0))[order]
    basins = on_host(model._tree.basins).take(on_host(model._rows.position))
    return Tree(
        MergeTree(merges.pairs[order], heights).children, heights, basins, "evidence of a valley", "peak"
    )


def _top_of(whole: Tree, count: int) -> tuple[Array, Array]:
    """The last merges as a tree of their own, with `count` leaves; and each row's leaf in it."""
    n_leaves = len(whole.heights) + 1
    n_made = n_leaves - count
    above = np.arange(n_leaves + n_made, dtype=np.int32)
    above[whole.children[:n_made]] = np.arange(n_leaves, n_leaves + n_made)[:, None]
    # Each round halves the way to the top.
    while not np.array_equal(above, higher := above.take(above)):
        above = higher
    nodes, children = np.unique(np.append(whole.children[n_made:], 2 * n_leaves - 2), return_inverse=True)
    numbers = np.zeros(len(above), np.intp)
    numbers[nodes[:count]] = np.arange(count)
    return children[:-1].reshape(-1, 2), numbers.take(above.take(whole.leaves))


def _find_owners(children: Array, branches: Array, labels: Array) -> Array:
    """For each node its one cluster, or else -1 if it is all noise, or else `_MIXED`."""
    count, is_member = len(children) + 1, labels >= 0
    least, most = np.full(2 * count - 1, labels.max()), np.full(2 * count - 1, -1)
    np.minimum.at(least, branches[is_member], labels[is_member])
    np.maximum.at(most, branches, labels)
    for node, pair in enumerate(children, count):
        least[node], most[node] = least[pair].min(), most[pair].max()
    return np.where(least >= most, most, _MIXED)


def _fit_heights(ax: Axes, heights: Array, count: int) -> tuple[Array, list[str]]:
    """Set the scale and the limits. Gives each node's height; leaves stand on the floor."""
    finite = heights[np.isfinite(heights)]
    low, high = float(finite.min(initial=0)), float(finite.max(initial=0))
    positive = finite[finite > 0]
    if len(positive) and high > _WIDEST_LINEAR * (usual := np.quantile(positive, 0.2)):
        scale_by_logarithm(ax, usual)
    scale = ax.yaxis.get_transform()
    low, high = scale.transform(np.array([low, high]))
    steps = np.array([-0.04 if (finite <= 0).any() else 0, 1.08, 1.12]) * (high - low or 1)
    floor, infinite, ceiling = scale.inverted().transform(low + steps)
    ax.set(xlim=(-0.8, count - 0.2), ylim=(floor, ceiling))
    n_infinite = int((heights == np.inf).sum())
    notes = [f"at the top: {counted(n_infinite, 'merge')} of infinite height"] if n_infinite else []
    return np.append(np.full(count, floor), heights.clip(floor, infinite)), notes


def _place(children: Array) -> Array:
    """From left to right."""
    count = len(children) + 1
    places, waiting, n_placed = np.zeros(2 * count - 1), [2 * count - 2], 0
    while waiting:
        if (node := waiting.pop()) < count:
            places[node], n_placed = n_placed, n_placed + 1
        else:
            waiting += children[node - count, ::-1].tolist()
    for node, pair in enumerate(children, count):
        places[node] = places[pair].mean()
    return places


def _draw_branches(ax: Axes, children: Array, places: Array, heights: Array, owners: Array) -> None:
    """From each node up and across to its parent. The root has a stub."""
    parents = np.full(len(places), len(places) - 1)
    parents[children] = np.arange(len(children) + 1, len(places))[:, None]
    tops = heights[parents]
    tops[-1] = ax.get_ylim()[1]
    elbows = np.array([[places, heights], [places, tops], [places[parents], tops]]).transpose(2, 0, 1)
    colors = np.where((owners == _MIXED)[:, None], to_rgb(INK), label_colors(owners))
    width = 1.8 if len(children) < 60 else 0.9
    is_drawn = slice(-1 if len(children) else None)
    ax.add_collection(LineCollection(list(elbows[is_drawn]), colors=colors, linewidths=width), autolim=False)


def _mark_clusters(ax: Axes, children: Array, places: Array, heights: Array, owners: Array) -> None:
    """Number each cluster at its highest node, and draw the cut if one level gives these clusters."""
    count = len(children) + 1
    is_mixed = owners[count:] == _MIXED
    tops = children[is_mixed].ravel()
    tops = tops[owners[tops] >= 0]
    if len(tops) <= MOST_NUMBERED:
        number_points(ax, places[tops], heights[tops], owners[tops], tops >= count)
    below, above = heights[:count].max(), heights[count:][is_mixed].min(initial=np.inf)
    below = heights[count:][~is_mixed].max(initial=below)
    is_whole = (owners[:count] != _MIXED).all() and len(set(owners[tops])) == len(tops)
    if is_whole and below < above < np.inf:
        scale = ax.yaxis.get_transform()
        middle = scale.inverted().transform(scale.transform(np.array([below, above])).mean(keepdims=True))
        mark_level(ax, float(middle[0]), "")
