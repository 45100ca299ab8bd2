"""Labels, and any other columns of results, as DuckDB's view `results`."""

from collections.abc import Mapping
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Labels = NDArray[np.integer[Any]]
# By name: a value for each row, or a CSR matrix whose stored columns are each row's list of numbers.
Extras = Mapping[str, Any]


def register_results(
    connection: duckdb.DuckDBPyConnection, labels: Labels, extras: list[Any], decimal: str | None
) -> list[str]:
    """Returns the SQL of each column. For CSV, which has a `decimal` mark, a list is written 0;2."""
    arrays, cells = {"label": np.ascontiguousarray(labels)}, ["label"]
    for number, values in enumerate(extras):
        if not sparse.issparse(values):
            arrays[f"e{number}"] = np.ascontiguousarray(values)
            cells.append(f"replace(e{number}::VARCHAR, '.', ',')" if decimal == "," else f"e{number}")
            continue
        places = {f"e{number}_{place}": column for place, column in enumerate(_padded(values))}
        arrays |= places
        listed = f"list_filter([{', '.join(places)}], lambda item: item >= 0)"
        cells.append(f"nullif(array_to_string({listed}, ';'), '')" if decimal else listed)
    connection.register("results", arrays)
    return cells


def _padded(lists: Any) -> NDArray[np.int32]:
    """The first item of every list, the second, and so on, with -1 past a list's end."""
    lengths = np.diff(lists.indptr)
    places = np.arange(len(lists.indices)) - np.repeat(lists.indptr[:-1], lengths)
    padded = np.full((lengths.max(initial=1), len(lengths)), -1, np.int32)
    padded[places, np.repeat(np.arange(len(lengths)), lengths)] = lists.indices
    return padded
