"""Reads one column as categories or as numbers, by the quickest way that its library has."""

from collections import defaultdict
from itertools import count
from typing import Any

import numpy as np

from peakwise_kernels import Array, gpu_of
from peakwise_kernels.cpu.categories.numbering import number_values

from .columns import CodedColumn
from .values import plain, plain_values

_FIRST_ROWS = 1 << 12


def read_categories(xp: Any, column: Any) -> CodedColumn:
    """Every value is in use. They are an array beside the codes, in no order, and may stand for gaps."""
    if _is_series(column):
        column = _from_series(column)
    if isinstance(column, CodedColumn):
        return _without_unused(xp, column)
    if np.ma.isMaskedArray(column):
        is_present = ~np.ma.getmaskarray(column)
        if not is_present.any():
            return CodedColumn(np.full(len(column), -1), np.empty(0))
        present, codes = read_categories(xp, column.data[is_present]), np.full(len(column), -1, np.int32)
        codes[is_present] = present.codes
        return CodedColumn(codes, present.values)
    _require_real(column)
    if column.dtype.kind in "iu":
        lowest, highest = int(column.min()), int(column.max())
        if highest - lowest < min(max(len(column), 256), np.iinfo(column.dtype).max):
            values = xp.arange(highest - lowest + 1, dtype=column.dtype) + lowest
            return _without_unused(xp, CodedColumn(column - lowest if lowest else column, values))
    if gpu_of(column) is not None:
        return _sorted_on_device(xp, column)
    if column.dtype.kind in "OT":
        return _from_objects(column.tolist())
    codes, first_rows = number_values(column)
    return CodedColumn(codes, column[first_rows])


def holds_numbers(column: Any) -> bool:
    """By its type or, for objects, by its values. Truth values are categories."""
    if _is_series(column):
        if column.dtype.is_numeric() or not column.implementation.is_pandas_like():
            return bool(column.dtype.is_numeric())
        column = column.to_native()
        return column.dtype == object and holds_numbers(column.to_numpy())
    if isinstance(column, CodedColumn):
        return False
    if column.dtype != object:
        return column.dtype.kind in "iuf"
    if _has_plain_numbers(column):
        return True
    present = (value for value in map(plain, column) if value is not None)
    is_number = (not isinstance(value, str | bool) for value in present)
    return next(is_number, False) and all(is_number)


def read_numbers(xp: Any, column: Any) -> Array:
    """With NaN for gaps. Text is read as the number that it spells."""
    if _is_series(column):
        if column.dtype.is_numeric():
            import narwhals

            return column.cast(narwhals.Float64).to_numpy()
        column = _from_series(column)
    if not isinstance(column, CodedColumn) and (column.dtype.kind in "biuf" or _has_plain_numbers(column)):
        numbers = column.astype(np.float64, copy=False)
        return np.ma.filled(numbers, np.nan) if np.ma.isMaskedArray(numbers) else numbers
    coded = read_categories(xp, column)
    return np.array([*plain_values(coded.values), None], np.float64)[coded.codes]


def _has_plain_numbers(column: Array) -> bool:
    """Objects that NumPy can convert, which is many times quicker than looking at each."""
    kinds = set(map(type, column.tolist())) - {type(None)} if column.dtype == object else set()
    return bool(kinds) and kinds <= {int, float, np.int64, np.float64}


def _is_series(column: Any) -> bool:
    return hasattr(column, "to_native")


def _require_real(column: Array) -> None:
    if column.dtype.kind == "c":
        raise ValueError("Complex data not supported.")


def _from_series(series: Any) -> Any:
    """A NumPy array or a coded column. narwhals has no such operation, and its others are far slower."""
    native, library = series.to_native(), series.implementation
    if series.dtype.is_float() or (series.dtype.is_integer() and not series.null_count()):
        return series.to_numpy()
    if library.is_pandas():
        if native.dtype == object:
            return native.to_numpy()
        if native.dtype == "category":
            return CodedColumn(native.cat.codes.to_numpy(), native.cat.categories.to_numpy())
        codes, values = native.factorize()
        return CodedColumn(codes.astype(np.int32), values.to_numpy())
    if library.is_pyarrow():
        coded = native.dictionary_encode().combine_chunks()
        codes = coded.indices.cast("int32").fill_null(-1).to_numpy()
        values = coded.dictionary
        return CodedColumn(codes, values.to_numpy(zero_copy_only=False))
    if library.is_polars():
        codes, first_rows = number_values(native.to_physical().hash().to_numpy())
        return CodedColumn(codes, np.fromiter(native.gather(first_rows).to_list(), object, len(first_rows)))
    return series.to_numpy()


def _from_objects(cells: list[Any]) -> CodedColumn:
    numbers: dict[Any, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(numbers.__getitem__, cells), np.int32, len(cells))
    except TypeError:  # a list, say, has no hash, but has a text
        return _from_objects(list(map(plain, cells)))
    values = np.fromiter(map(plain, numbers), object, len(numbers))
    # Each NaN was a value of its own.
    is_present = values != None  # noqa: E711
    if not is_present.all():
        codes = np.where(is_present, is_present.cumsum(dtype=np.int32) - 1, -1)[codes]
    return CodedColumn(codes, values[is_present])


def _sorted_on_device(xp: Any, column: Array) -> CodedColumn:
    is_present = column == column
    values = xp.unique(column[is_present])
    return CodedColumn(xp.where(is_present, xp.searchsorted(values, column), -1), values)


def _without_unused(xp: Any, column: CodedColumn) -> CodedColumn:
    codes, values = column.codes, column.values
    codes = codes.astype(np.int64) if codes.dtype == np.uint64 else codes
    is_used = xp.zeros(len(values) + 1, bool)  # the last is for -1
    for rows in (codes[:_FIRST_ROWS], codes):
        is_used[rows] = True
        if is_used[:-1].all():
            return CodedColumn(codes, values)
    renumbered = is_used.cumsum(dtype=np.int32) - 1
    renumbered[-1] = -1
    return CodedColumn(renumbered.take(codes), values[is_used[:-1]])
