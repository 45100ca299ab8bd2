"""Reads rows and their labels, or rows and their model, as the model measured them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

from peakwise_kernels import Array

from ..categorical.base import CategoricalEstimator
from ..distances.choice import MetricParams, resolve_metric
from ..distributed import is_dask, refuse_dask
from ..frames.columns import Columns, split_columns
from ..frames.reading import holds_numbers, read_categories, read_numbers
from ..tables.frames import is_frame, stack_numbers
from ..tables.model import TableModel
from ..validation import on_host
from .axes import counted

_MOST_COMPARED_ROWS, _MOST_COMPARED_VALUES = 2500, 4e8


class Points(NamedTuple):
    """On the host."""

    X: Any  # dense or sparse rows, or with "precomputed" their distances
    names: Sequence[str] | None = None
    metric: Any = "euclidean"
    metric_params: MetricParams = None
    unscaled: Array | None = None  # where X was scaled
    rows: Array | None = None  # where X is a sample of
    n_rows: int = 0  # so many
    notes: Sequence[str] = ()

    def labels_of(self, labels: Any) -> Array:
        if self.rows is None:
            return read_labels(labels, self.X.shape[0])
        return read_labels(labels, self.n_rows)[self.rows]


def is_model(value: object) -> bool:
    return hasattr(value, "get_params")


def inner_model(model: Any) -> Any:
    return model.model_ if isinstance(model, TableModel) else model


def fitted_array(model: Any, name: str, remedy: str) -> Array:
    values = getattr(model, name, None)
    if values is None:
        raise ValueError(f"This {type(model).__name__} has no {name}. {remedy}")
    return np.asarray(values.compute() if is_dask(values) else on_host(values))


def read_labels(labels: Any, n_rows: int) -> Array:
    """From the labels themselves, or from a model."""
    if is_model(labels):
        labels = fitted_array(labels, "labels_", "Fit it first.")
    values = np.asarray(on_host(labels))
    if values.shape != (n_rows,) or values.dtype.kind not in "iu":
        raise ValueError(
            f"labels must be {n_rows:,} integers, one for each row, "
            f"not {values.dtype} of shape {values.shape}."
        )
    return values.astype(np.int64).clip(-1)


def count_rows(X: Any) -> int:
    return split_columns(X).n_rows if is_frame(X) else int(X.shape[0] if hasattr(X, "shape") else len(X))


def sample_rows(n_rows: int, size: float) -> Array:
    """In order, and the same on every call."""
    if n_rows <= size:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, int(size), replace=False))


def describe_sample(size: int, n_rows: int) -> list[str]:
    return [f"a random {size:,} of {n_rows:,} rows"] if size < n_rows else []


def read_points(X: Any, model: Any = None, names: Sequence[str] | None = None) -> Points:
    """A model brings its columns, its scaling and its metric. `names` are those of an array's columns."""
    refuse_dask(X, "A picture")
    if isinstance(model, CategoricalEstimator):
        return _compare_categories(split_columns(X if is_frame(X) else on_host(X)), model)
    if isinstance(model, TableModel):
        scaler = model.scaler_
        points = read_points(scaler.transform(X), model.model_)
        known = names or getattr(model, "feature_names_in_", None)
        return points._replace(
            names=None if known is None else [known[place] for place in scaler.kept_columns()],
            unscaled=scaler.inverse_transform(points.X) if points.X.shape[1] <= 2 else None,
        )
    points = _read_frame(split_columns(X), model) if is_frame(X) else Points(_read_matrix(X), names)
    params = {} if model is None else model.get_params()
    metric = resolve_metric(params.get("metric", "euclidean"), params.get("metric_params"), params.get("p"))
    return points._replace(metric=metric[0], metric_params=metric[1])


def _read_matrix(X: Any) -> Any:
    X = sparse.csr_array(X) if sparse.issparse(X) else np.asarray(on_host(X))
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"X must have rows and columns, but its shape is {X.shape}.")
    return X if X.dtype in (np.float32, np.float64) else X.astype(np.float64)


def _read_frame(table: Columns, model: Any) -> Points:
    notes = []
    if hasattr(model, "n_features_in_"):
        places = _fitted_places(table, model)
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


def category_flags(table: Columns, model: CategoricalEstimator) -> dict[int, bool]:
    """For the place of each column that was clustered, whether it was taken as categories."""
    places = enumerate(zip(_fitted_places(table, model), model.is_categorical_, strict=True))
    return dict(pair for at, pair in places if at not in model.identifier_columns_)


def _fitted_places(table: Columns, model: Any) -> list[int]:
    if table.names and hasattr(model, "feature_names_in_"):
        return table.find(list(model.feature_names_in_))
    if len(table.items) != (n_fitted := getattr(model, "n_features_in_", len(table.items))):
        raise ValueError(f"X has {len(table.items)} columns, but the model was fitted on {n_fitted}.")
    return list(range(n_fitted))


def _compare_categories(table: Columns, model: CategoricalEstimator) -> Points:
    """Gower's distances in a sample: 1 for a mismatch, and for numbers their difference over their range."""
    kinds = category_flags(table, model)
    rows = sample_rows(table.n_rows, min(_MOST_COMPARED_ROWS, (_MOST_COMPARED_VALUES / len(kinds)) ** 0.5))
    codes, numbers = [], []
    for place, is_category in kinds.items():
        column = table.items[place][rows]
        if is_category:
            codes.append(read_categories(np, column).codes)
        elif (is_known := np.isfinite(values := read_numbers(np, column))).any():
            known = values[is_known]
            numbers.append(np.where(is_known, values, np.median(known)) / (np.ptp(known) or 1))
    distances = np.zeros(len(rows) * (len(rows) - 1) // 2)
    if codes:
        distances += pdist(np.column_stack(codes), "hamming") * len(codes)
    if numbers:
        distances += pdist(np.column_stack(numbers), "cityblock")
    notes = ["by Gower's distance" if numbers else "by the number of mismatches"]
    return Points(squareform(distances), metric="precomputed", rows=rows, n_rows=table.n_rows, notes=notes)
