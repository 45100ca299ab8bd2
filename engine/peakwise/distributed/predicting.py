"""Runs `predict`, and its like, on each block of a Dask input."""

import copy
from typing import Any

import dask.array as da
import numpy as np

from peakwise_kernels import Array

from ..validation import check_points, on_host
from . import FITTED, is_dask, lives_on_dask
from .held import fetch, join_blocks, keep, task
from .inputs import naming_block, split_rows
from .machine import Machine


def predict(model: Any, method: str, X: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    if not lives_on_dask(model):
        return _on_each_block(model, method, X, arguments, options)
    if arguments or options:
        raise ValueError("After a fit on Dask, predict gives labels only, with no strengths.")
    if is_dask(X):
        return getattr(model, FITTED).predict(X, model)
    return getattr(model, FITTED).predict(_as_dask(X, model), None).compute()


def _as_dask(X: Any, model: Any) -> Any:
    return da.from_array(on_host(check_points(X, model, reset=False)), chunks=("auto", -1), name=False)


def _on_each_block(
    model: Any, method: str, X: Any, arguments: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    """Lazily, but for one row that shows the answers' type."""
    blocks, sizes = split_rows(X)
    light = copy.copy(model)
    vars(light).update({name: None for name, value in vars(model).items() if is_dask(value)})
    vars(light).update(progress=False, n_jobs=Machine("cpu", getattr(model, "n_jobs", None)).threads)
    call = keep(task(_Call, method=getattr(light, method), arguments=arguments, options=options))
    heads = (fetch(task(_answer_first_row, call, block)) for block in blocks)
    if (first := next((head for head in heads if head is not None), None)) is None:
        raise ValueError("X has no rows.")
    answers = [task(_answer, call, block, number=at, nothing=first[:0]) for at, block in enumerate(blocks)]
    return join_blocks(answers, sizes, first.dtype, first.shape[1:])


class _Call:
    def __init__(self, method: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        self._method, self._arguments, self._options = method, arguments, options

    def on(self, block: Any) -> Array:
        return np.asarray(on_host(self._method(block, *self._arguments, **self._options)))


def _answer_first_row(call: _Call, block: Any) -> Array | None:
    return call.on(getattr(block, "iloc", block)[:1]) if block.shape[0] else None


def _answer(call: _Call, block: Any, number: int, nothing: Array) -> Array:
    with naming_block(number):
        return call.on(block) if block.shape[0] else nothing
