"""Reads rows and their labels, or rows and their model, as the model measured them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

from peakwise_kernels import Array, select_backend

from ..categorical.base import CategoricalEstimator
from ..distances.choice import MetricParams, resolve_metric
from ..distributed import is_dask, refuse_dask
from ..frames.columns import Columns, split_columns
from ..frames.reading import holds_numbers, read_categories, read_numbers
from ..peaks.variants.base import Variant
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
        labels = fitted_array(labels, "labels_", "It must be fitted, and not compact.")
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


def _compare_categories(table: Columns, model: Any) -> Points:
    """Distances within a sample: mismatches or, with numbers, the root of what k-prototypes minimises."""
    flags = category_flags(table, model)
    rows = sample_rows(table.n_rows, min(_MOST_COMPARED_ROWS, (_MOST_COMPARED_VALUES / len(flags)) ** 0.5))
    codes = [
        read_categories(np, table.items[at][rows]).codes for at, is_category in flags.items() if is_category
    ]
    distances = pdist(np.column_stack(codes), "hamming") * len(codes) if codes else 0
    notes = ["by the number of mismatches"]
    if numeric := [at for at, is_category in flags.items() if not is_category]:
        scales = dict(zip(_fitted_places(table, model), model.scale_, strict=True))
        numbers = np.ma.masked_invalid(
            [read_numbers(np, table.items[at][rows]) / scales[at] for at in numeric]
        ).T
        squares = pdist((numbers - numbers.mean(axis=0)).filled(0), "sqeuclidean")
        distances, notes = np.sqrt(squares + model.gamma_ * distances), ["by the distance of k-prototypes"]
    return Points(squareform(distances), metric="precomputed", rows=rows, n_rows=table.n_rows, notes=notes)
