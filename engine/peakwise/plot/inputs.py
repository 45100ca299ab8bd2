"""Reads rows as a model measured them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

from peakwise_kernels import Array, select_backend

from ..categorical.base import CategoricalEstimator
from ..distances.choice import MetricParams, resolve_metric
from ..distributed import refuse_dask
from ..frames.columns import Columns, split_columns
from ..frames.reading import holds_numbers, read_categories, read_numbers
from ..peaks.variants.base import Variant
from ..tables.frames import is_frame, stack_numbers
from ..tables.model import TableModel
from ..tables.summary import clustered_columns
from ..validation import on_host
from .axes import counted
from .models import read_labels
from .sampling import sample_rows

_MOST_COMPARED_ROWS, _MOST_COMPARED_VALUES = 2500, 4e8


class Points(NamedTuple):
    """On the host."""

    X: Any  # dense or sparse rows, or with "precomputed" their distances
    names: Sequence[str] | None = None
    metric: Any = "euclidean"
    metric_params: MetricParams = None
    unscaled: Array | None = None  # where X was scaled
    rows: Array | None = None  # if X is a sample: which rows,
    n_rows: int = 0  # and of how many
    notes: Sequence[str] = ()

    def labels_of(self, labels: Any) -> Array:
        if self.rows is None:
            return read_labels(labels, self.X.shape[0])
        return read_labels(labels, self.n_rows)[self.rows]


def read_points(X: Any, model: Any = None, names: Sequence[str] | None = None) -> Points:
    """A model brings its columns, its scaling and its metric. `names` are those of an array's columns."""
    refuse_dask(X, "A picture")
    if isinstance(model, CategoricalEstimator):
        return _compare_categories(split_columns(X if is_frame(X) else on_host(X)), model)
    if isinstance(model, TableModel):
        return _read_scaled(X, model, names or getattr(model, "feature_names_in_", None))
    points = _read_frame(split_columns(X), model) if is_frame(X) else Points(_read_matrix(X), names)
    if isinstance(model, Variant) and model.scale:
        scaled = Variant.prepare(model, select_backend("cpu"), points.X, reset=False)
        points = points._replace(X=scaled, unscaled=points.X)
    params = {} if model is None else model.get_params()
    metric = resolve_metric(params.get("metric", "euclidean"), params.get("metric_params"), params.get("p"))
    return points._replace(metric=metric[0], metric_params=metric[1])


def _read_scaled(X: Any, model: TableModel, names: Sequence[str] | None) -> Points:
    scaler = model.scaler_
    points = read_points(scaler.transform(X), model.model_)
    kept = [f"x{at}" if names is None else names[at] for at in scaler.kept_columns()]
    if scaler.scale_ == "log":  # in its own units the table would look nothing like what was clustered
        return points._replace(names=[f"{name} (scaled logarithm)" for name in kept])
    has_units = len(kept) <= 2 and scaler.scale_ != "none"
    return points._replace(names=kept, unscaled=scaler.inverse_transform(points.X) if has_units else None)


def _read_matrix(X: Any) -> Any:
    X = sparse.csr_array(X) if hasattr(X, "tocsr") else np.asarray(on_host(X))
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"X must have rows and columns, but its shape is {X.shape}.")
    return X if X.dtype in (np.float32, np.float64) else X.astype(np.float64)


def _read_frame(table: Columns, model: Any) -> Points:
    notes = []
    if hasattr(model, "n_features_in_"):
        places = clustered_columns(model, table)
    else:
        places = [place for place, column in enumerate(table.items) if holds_numbers(column)]
        if not places:
            raise ValueError(
                "X has no numeric column. For categories, pass the model in place of its labels."
            )
        if n_others := len(table.items) - len(places):
            notes = [f"without {counted(n_others, 'column')} of other things than numbers"]
    return Points(
        stack_numbers(table, places), table.names and [table.names[at] for at in places], notes=notes
    )


def _compare_categories(table: Columns, model: Any) -> Points:
    """Distances within a sample: mismatches or, with numbers, the root of what k-prototypes minimises."""
    places = np.array(clustered_columns(model, table))
    rows = sample_rows(table.n_rows, min(_MOST_COMPARED_ROWS, (_MOST_COMPARED_VALUES / len(places)) ** 0.5))
    is_category = np.delete(model.is_categorical_, model.identifier_columns_)
    codes = [read_categories(np, table.items[at][rows]).codes for at in places[is_category].tolist()]
    distances: Array = pdist(np.column_stack(codes), "hamming") * len(codes) if codes else 0
    notes = ["by the number of mismatches"]
    if columns := [read_numbers(np, table.items[at][rows]) for at in places[~is_category].tolist()]:
        scales = np.delete(model.scale_, model.identifier_columns_)[~is_category]
        numbers = np.ma.masked_invalid(np.column_stack(columns) / scales)
        squares = pdist((numbers - numbers.mean(axis=0)).filled(0), "sqeuclidean")
        distances, notes = np.sqrt(squares + model.gamma_ * distances), ["by the distance of k-prototypes"]
    return Points(squareform(distances), metric="precomputed", rows=rows, n_rows=table.n_rows, notes=notes)
