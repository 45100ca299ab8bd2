"""Takes the numbers out of a data frame that may also hold text."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from peakwise_kernels import Array

from ..frames.columns import Columns
from ..frames.reading import read_numbers


def is_frame(X: Any) -> bool:
    return isinstance(X, Mapping) or hasattr(X, "columns")


def stack_numbers(table: Columns, places: Sequence[int]) -> Array:
    """float32 if all of these columns are, else float64. Gaps are NaN."""
    is_narrow = all(str(getattr(table.items[place], "dtype", "")).lower() == "float32" for place in places)
    X = np.empty((table.n_rows, len(places)), np.float32 if is_narrow else np.float64)
    for column, place in enumerate(places):
        try:
            X[:, column] = read_numbers(np, table.items[place])
        except ValueError as error:
            raise ValueError(f"{table.describe(place)} must hold numbers: {error}") from error
    return X
