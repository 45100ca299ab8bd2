"""Runs a method whose answer for a row depends on that row alone."""

import copy
import functools
import itertools
from collections.abc import Callable, Iterator
from os import PathLike
from typing import Any, TypeVar, cast

import numpy as np

from peakwise_kernels import Array, gpu_of, spill
from peakwise_kernels.residence import room_on

from ..distributed import is_dask, lives_on_dask, predict_on_dask
from ..memory import fits_host, room_on_gpu
from ..unchecked import slice_rows, table_shape
from ..validation import counting_from

Method = TypeVar("Method", bound=Callable[..., Any])

# What a call is taken to need: four float64 copies of the rows, bytes a row, and bytes a value of its result.
_VALUE_BYTES, _ROW_BYTES, _RESULT_BYTES = 32, 256, 24
_LARGEST_BLOCK = 1 << 30


def in_blocks(method: Method) -> Method:
    """Let X be too large for memory or the GPU, or the path of a table. The result is one array.

    A method other than `predict` is taken to give a column for each cluster. A model that needs more
    says how much for each row, in `_predict_row_bytes`. One that takes more than numbers from a table has a
    `_read_chunk(chunk, columns)`.
    """

    @functools.wraps(method)
    def run(model: Any, X: Any, *arguments: Any, **options: Any) -> Any:
        if is_dask(X) or lives_on_dask(model):
            return predict_on_dask(model, method.__name__, X, *arguments, **options)
        if shape := table_shape(X):
            row_bytes = shape[1] * _VALUE_BYTES + _row_bytes(model, method)
            if not _fits(model, shape[0] * row_bytes) and gpu_of(X) is None and not hasattr(X, "nnz"):
                return _over_array(
                    lambda rows: method(model, rows, *arguments, **options), X, model, row_bytes
                )
        elif isinstance(X, str | PathLike):
            # The columns are matched by name as they are read, and arrive with none.
            unnamed = copy.copy(model)
            vars(unnamed).pop("feature_names_in_", None)
            row_bytes = _row_bytes(model, method)
            return _over_file(lambda rows: run(unnamed, rows, *arguments, **options), X, model, row_bytes)
        return method(model, X, *arguments, **options)

    return cast(Method, run)


def _row_bytes(model: Any, method: Callable[..., Any]) -> int:
    if (n_clusters := getattr(model, "n_clusters_", None)) is None:
        return _ROW_BYTES
    more = model._predict_row_bytes() if hasattr(model, "_predict_row_bytes") else 0
    return int(_ROW_BYTES + more + _RESULT_BYTES * (1 if method.__name__ == "predict" else n_clusters))


def _fits(model: Any, n_bytes: int) -> bool:
    return fits_host(n_bytes) and n_bytes <= _room_on_gpu(model)


def _room_on_gpu(model: Any) -> float:
    device = getattr(model, "device", "auto")
    return room_on_gpu(getattr(model, "device_", None) if device == "auto" else device)


def _over_array(answer: Callable[[Any], Array], X: Any, model: Any, row_bytes: int) -> Array:
    room, n_rows, result = room_on("cpu"), X.shape[0], None
    size = 1 + int(min(room / 2, _room_on_gpu(model) / 2, _LARGEST_BLOCK) / row_bytes)
    for start in range(0, n_rows, size):
        with counting_from(start):
            block = answer(slice_rows(X, slice(start, start + size)))
        if result is None:
            with spill.spilling(room / 2):
                result = spill.zeros((n_rows, *block.shape[1:]), block.dtype)
        result[start : start + size] = block
    return result


def _over_file(
    answer: Callable[[Any], Array], path: str | PathLike[str], model: Any, row_bytes: int
) -> Array:
    from .files import open_rows, read_blocks

    table, columns = open_rows(
        path, getattr(model, "feature_names_in_", None), getattr(model, "n_jobs", None)
    )

    def answer_blocks() -> Iterator[Array]:
        start = 0
        for rows in read_blocks(
            table, columns, len(columns) * _VALUE_BYTES + row_bytes, getattr(model, "_read_chunk", None)
        ):
            with counting_from(start):
                yield answer(rows)
            start += len(rows)

    blocks, held, room = answer_blocks(), [], room_on("cpu") / 4
    for block in blocks:
        held.append(block)
        if (room := room - block.nbytes) < 0:
            return spill.join(itertools.chain(held, blocks))
    return np.concatenate(held)
