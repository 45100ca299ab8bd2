"""A table with a row for each cluster."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from peakwise_kernels import Array

from ..categorical.base import CategoricalEstimator
from ..distributed import refuse_dask
from ..frames.columns import Columns, split_columns
from ..frames.reading import read_categories, read_numbers
from ..frames.values import plain_values
from ..metrics.labels import count_labels
from ..validation import check_points, check_weights, on_host
from .frames import is_frame, stack_numbers
from .model import TableModel
from .places import Places, locate_clusters, pick_exemplars, space_of
from .traits import Profile, describe_traits, profile_column


def summary(model: Any, X: Any, *, sample_weight: Any = None) -> Any:
    """A row for each cluster of a model that was fitted on X: a frame like X, or else a structured array.

    The columns are `cluster`, `size`, `share`, with weights `weight`, `center_<name>` for each clustered
    column, `extent`, `significance`, `exemplars` and `distinctive`. A frame may have more columns than were
    clustered, and they are profiled too.
    """
    columns = summary_columns(model, X, sample_weight)
    if hasattr(X, "columns"):
        import narwhals

        plain = {
            name: values.tolist() if values.dtype == object else values for name, values in columns.items()
        }
        return narwhals.from_dict(plain, backend=narwhals.get_native_namespace(X)).to_native()
    table = np.empty(len(columns["cluster"]), [(name, values.dtype) for name, values in columns.items()])
    for name, values in columns.items():
        table[name] = values
    return table


def summary_columns(
    model: Any,
    X: Any,
    sample_weight: Any,
    names: list[str] | None = None,
    others: Mapping[str, Any] | None = None,
    *,
    with_places: bool = True,
) -> dict[str, Array]:
    """`names` are those of an array's columns, and `others` are more columns to profile."""
    check_is_fitted(model)
    refuse_dask(X, "summary")
    inner = model.model_ if isinstance(model, TableModel) else model
    table = split_columns(X if is_frame(X) else on_host(X))
    if len(getattr(inner, "labels_", ())) != table.n_rows:
        raise ValueError(
            f"summary takes the rows that the model has labels_ for, and X has {table.n_rows:,} others."
        )
    labels, weights = np.asarray(on_host(inner.labels_)), check_weights(sample_weight, table.n_rows)
    n_clusters = max(int(inner.n_clusters_), int(labels.max()) + 1)
    sizes = count_labels(labels, n_clusters + 1)[1:]
    counted = np.ones(len(labels)) if weights is None else weights

    clustered, names = (
        clustered_columns(model, table),
        names or table.names or [f"x{at}" for at in range(len(table.items))],
    )
    as_categories = np.zeros(len(names), bool)
    if isinstance(inner, CategoricalEstimator):
        as_categories[clustered] = np.delete(inner.is_categorical_, inner.identifier_columns_)
    named = [
        *zip(names, table.items, as_categories, strict=True),
        *((*pair, False) for pair in (others or {}).items()),
    ]
    profiles = [profile_column(*column, labels, counted, n_clusters) for column in named]

    columns = {"cluster": np.arange(n_clusters) if inner is model else model.numbers_, "size": sizes}
    columns["share"] = sizes / len(labels)
    if weights is not None:
        columns["weight"] = np.bincount(labels + 1, weights, n_clusters + 1)[1:]
    if with_places:
        places = _locate(model, X, table, clustered, labels, counted, n_clusters, profiles)
        for place in clustered:
            rows = places.center_rows
            center = profiles[place].typical if rows is None else read_numbers(np, table.items[place])[rows]
            name = f"center_{names[place]}"
            columns[f"{name}_{place}" if name in columns else name] = center
        significance = getattr(inner, "significance_", None)
        columns["extent"] = places.extents
        columns["significance"] = np.full(n_clusters, np.nan) if significance is None else significance
        columns["exemplars"] = np.fromiter(places.exemplars, object, n_clusters)
    columns["distinctive"] = np.array(describe_traits(profiles, sizes), object)
    shown = np.flatnonzero(sizes)
    shown = shown[columns["cluster"][shown].argsort()]
    return {name: values[shown] for name, values in columns.items()}


def clustered_columns(model: Any, table: Columns) -> list[int]:
    kept = model.scaler_.kept_columns() if isinstance(model, TableModel) else range(model.n_features_in_)
    kept = [place for place in kept if place not in getattr(model, "identifier_columns_", ())]
    if table.names and hasattr(model, "feature_names_in_"):
        return table.find(list(model.feature_names_in_[kept]))
    if len(table.items) != model.n_features_in_:
        raise ValueError(
            f"X has {len(table.items)} columns, but the model was fitted on {model.n_features_in_}."
        )
    return kept


def _locate(
    model: Any,
    X: Any,
    table: Columns,
    clustered: list[int],
    labels: Array,
    weights: Array,
    n_clusters: int,
    profiles: list[Profile],
) -> Places:
    inner = model.model_ if isinstance(model, TableModel) else model
    if isinstance(inner, CategoricalEstimator):
        return _locate_among_categories(table, clustered, labels, n_clusters, profiles)
    if (space := space_of(inner)) is None or not n_clusters:
        center_rows = on_host(getattr(inner, "center_indices_", None))
        order = -np.asarray(on_host(getattr(inner, "density_", -np.arange(len(labels)))))
        return Places(center_rows, np.full(n_clusters, np.nan), pick_exemplars(labels, order, n_clusters))
    if inner is not model:
        X = model.scaler_.transform(X)
    elif is_frame(X):
        X = stack_numbers(table, clustered)
    return locate_clusters(inner, space, on_host(check_points(X)), labels, weights, n_clusters)


def _locate_among_categories(
    table: Columns, clustered: list[int], labels: Array, n_clusters: int, profiles: list[Profile]
) -> Places:
    """A row's distance is the number of categories in which it differs from its cluster's commonest."""
    mismatches = np.zeros(len(labels))
    for place in clustered:
        if profiles[place].marked is not None:
            column = read_categories(np, table.items[place])
            codes = {value: code for code, value in enumerate(plain_values(np.asarray(column.values)))}
            modes = np.array([*(codes.get(value, -1) for value in profiles[place].typical), -1])
            mismatches += column.codes != modes[labels]
    extents = np.zeros(n_clusters + 1)
    np.maximum.at(extents, labels, mismatches)
    # Rows that differ equally are seldom copies, so their order parts them.
    return Places(
        None,
        extents[:-1],
        pick_exemplars(labels, mismatches * len(labels) + np.arange(len(labels)), n_clusters),
    )
