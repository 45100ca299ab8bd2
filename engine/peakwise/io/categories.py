"""Columns of categories from a file, coded without making a Python string for each row."""

import unicodedata
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peakwise.frames.columns import CodedColumn
from peakwise.frames.values import Value, read_text
from peakwise.io.errors import DataError, quoted
from peakwise.io.features import check_values
from peakwise.io.sql_table import SqlTable
from peakwise.io.table import Table, numbered_names
from peakwise_kernels.cpu.categories.numbering import number_values

Column = CodedColumn | NDArray[Any]


def read_columns(table: Table, columns: Sequence[int], numeric: Collection[int] = ()) -> dict[str, Column]:
    """By name: the `numeric` ones as numbers, and the others as categories. Either may have gaps.

    Text stays text, less its outer spaces and with its accents in one form. Empty text is missing.
    """
    names = column_names(table, columns)
    categorical, numbers = ([c for c in columns if (c in numeric) == kind] for kind in (False, True))
    found: dict[int, Column] = dict(zip(categorical, _read_categories(table, categorical), strict=True))
    found |= zip(numbers, _read_numbers(table, numbers), strict=True)
    if np.logical_and.reduce([_is_missing(column) for column in found.values()]).any():
        table.note("some rows are empty in every clustered column, and are labelled like any others")
    if not table.is_chunk and _may_end_with_totals(list(found.values())):
        table.note("the last row is like no other; if it is a row of totals, pass --skip-footer 1")
    return {name: found[column] for name, column in zip(names, columns, strict=True)}


def column_names(table: Table, columns: Sequence[int]) -> list[str]:
    """A model finds its columns by name, so each needs one of its own."""
    numbered = numbered_names(len(table.names))
    names = [table.names[column].strip() or numbered[column] for column in columns]
    if len(set(names)) < len(names):
        name = next(name for name in names if names.count(name) > 1)
        raise DataError(f"{table.path} has {names.count(name)} columns called {quoted(name)}; rename one")
    return names


def _read_categories(table: Table, columns: Sequence[int]) -> list[CodedColumn]:
    if not columns or not isinstance(table, SqlTable):
        return [_read_by_class(table, column) for column in columns]
    cells = [f"coalesce(c{column}::VARCHAR, '')" for column in columns]
    hashes = table.fetch_arrays([f"hash({cell})" for cell in cells])
    if not len(hashes[0]):
        raise DataError(f"{table.path} has no rows")
    numbered = list(map(number_values, hashes))
    # Usually the first few rows hold every value. Stacked columns make one expression, however many they are.
    n_rows = max(int(first_rows[-1]) for _, first_rows in numbered) + 1
    selection = ", ".join(f"{cell} AS t{place}" for place, cell in enumerate(cells))
    stacked = f"(SELECT {selection} FROM source LIMIT {n_rows}) UNPIVOT (cell FOR name IN (COLUMNS(*)))"
    texts = dict(table.fetch(f"SELECT hash(cell), cell FROM (SELECT DISTINCT cell FROM {stacked})"))
    table.check_unchanged()
    typed = set(columns) - set(SqlTable.non_numeric(table, columns))
    typed |= {column for column in columns if table.types[column] == "boolean"}
    return [
        _coded(codes, [texts[key] for key in keys[first_rows].tolist()], is_typed=column in typed)
        for column, keys, (codes, first_rows) in zip(columns, hashes, numbered, strict=True)
    ]


def _read_by_class(table: Table, column: int) -> CodedColumn:
    classes = table.classes(column)
    if not len(classes):
        raise DataError(f"{table.path} has no rows")
    codes, first_rows = number_values(classes)
    texts = [table.text_at(row, column) or "" for row in first_rows.tolist()]
    return _coded(codes, texts, is_typed=not table.non_numeric([column]))


def _coded(codes: NDArray[np.int32], texts: list[str], *, is_typed: bool) -> CodedColumn:
    """Numbers and truth values that the file holds as such become so again."""
    texts = [unicodedata.normalize("NFC", text.strip()) for text in texts]
    values: list[Value] = [read_text(text) if is_typed and text else text or None for text in texts]
    if None in values:
        renumbered = [-1 if value is None else code for code, value in enumerate(values)]
        codes = np.array(renumbered, np.int32)[codes]
    return CodedColumn(codes, np.array(values, object))


def _read_numbers(table: Table, columns: Sequence[int]) -> list[NDArray[Any]]:
    """A gap or a marker such as n/a is missing; any other text is an error."""
    if not columns:
        return []
    numbers = table.numbers(columns).T
    if not numbers.size:
        raise DataError(f"{table.path} has no rows")
    check_values(table, columns, numbers.T, takes_markers=True)
    return list(numbers)


def _is_missing(column: Column) -> NDArray[np.bool_]:
    is_missing: NDArray[np.bool_] = column.codes < 0 if isinstance(column, CodedColumn) else np.isnan(column)
    return is_missing


def _may_end_with_totals(columns: list[Column]) -> bool:
    """Whether all that the last row holds is sums, and values that no other row has."""
    coded = [column.codes for column in columns if isinstance(column, CodedColumn)]
    numbers = [column for column in columns if not isinstance(column, CodedColumn)]
    return (
        all(codes[-1] < 0 or codes[-1] > codes[:-1].max(initial=0) for codes in coded)
        and all(np.isnan(values[-1]) or np.isclose(np.nansum(values[:-1]), values[-1]) for values in numbers)
        and bool(numbers or any(0 <= 2 * codes[-1] < len(codes) for codes in coded))
    )
