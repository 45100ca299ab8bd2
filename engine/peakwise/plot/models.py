"""Reads fitted attributes and labels, wherever they live."""

from typing import Any

import numpy as np

from peakwise_kernels import Array

from ..distributed import is_dask
from ..labelling import NOISE
from ..tables.model import TableModel
from ..validation import on_host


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
    return values.astype(np.int64).clip(NOISE)
