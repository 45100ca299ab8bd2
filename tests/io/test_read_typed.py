"""Parquet and .npy, whose columns have types."""

from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from peakwise.io.columns import choose_columns
from peakwise.io.errors import DataError
from peakwise.io.features import read_features
from peakwise.io.reader import open_table


def default_features(path: Path) -> np.ndarray:
    table = open_table(path)
    return read_features(table, choose_columns(table).used)


@pytest.mark.parametrize(
    ("types", "expected"),
    [
        (["float32", "float32"], np.float32),
        (["uint8", "int16"], np.float32),
        (["uint16", "float32"], np.float32),
        (["int32", "int8"], np.float64),
        (["uint32", "float32"], np.float64),
        (["float32", "float64"], np.float64),
        (["uint64", "int64"], np.float64),
    ],
)
def test_parquet_is_float32_only_where_that_is_exact(tmp_path: Path, types: list[str], expected) -> None:
    columns = {"x": np.array([1, 2], types[0]), "y": np.array([3, 4], types[1])}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    X = default_features(tmp_path / "a.parquet")
    assert_array_equal(X, np.array([[1, 3], [2, 4]], expected), strict=True)
    assert X.flags.c_contiguous


@pytest.mark.parametrize(
    ("dtype", "expected"),
    [("f2", np.float32), (">f4", np.float32), ("u2", np.float32), ("i4", np.float64), ("f8", np.float64)],
)
def test_npy_is_float32_only_where_that_is_exact(tmp_path: Path, dtype: str, expected) -> None:
    np.save(tmp_path / "a.npy", np.array([[1, 3], [2, 4]], dtype, order="F"))
    assert_array_equal(
        default_features(tmp_path / "a.npy"), np.array([[1, 3], [2, 4]], expected), strict=True
    )


def test_a_vector_is_one_column(tmp_path: Path) -> None:
    np.save(tmp_path / "a.npy", np.arange(3.0))
    assert default_features(tmp_path / "a.npy").tolist() == [[0], [1], [2]]


def test_columns_that_are_not_numbers_are_left_out_with_a_reason(tmp_path: Path) -> None:
    columns = {"price": [Decimal("1.50")], "name": ["7"], "flag": [True], "vector": [[1.0]], "none": [None]}
    (tmp_path / "year=2020").mkdir()
    pq.write_table(pa.table(columns), tmp_path / "year=2020/a[1].parquet")
    table = open_table(tmp_path / "year=2020/a[1].parquet")

    choice = choose_columns(table)

    assert choice.used == [0]
    assert choice.left_out == {
        1: "whole numbers stored as text",
        2: "true or false",
        3: "list values",
        4: "empty",
    }
    assert read_features(table, [0, 1, 2]).tolist() == [[1.5, 7, 1]]
    with pytest.raises(DataError, match="'vector' is not numeric"):
        read_features(table, [3])


@pytest.mark.parametrize(
    ("value", "problem"),
    [(None, "the value is missing"), (np.nan, "'nan' is not"), (-np.inf, "'-inf' is not")],
)
def test_a_bad_parquet_value_is_named(tmp_path: Path, value: float | None, problem: str) -> None:
    pq.write_table(pa.table({"x": [1, 2, 3], "y": [1.0, 2.0, value]}), tmp_path / "a.parquet")
    with pytest.raises(DataError, match=f"row 3, column 'y': {problem}"):
        default_features(tmp_path / "a.parquet")


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([[1, 2], [3, np.nan]]), "row 2, column 'column2': 'nan'"),
        (np.zeros((0, 2)), "no rows"),
        (np.zeros((2, 0)), "no columns"),
        (np.zeros((2, 2, 2)), "rows by columns"),
        (np.zeros(2, complex), "only real numbers"),
        (np.array(["a"]), "no numeric column.*text"),
        (np.array([{}]), "file of numbers"),
    ],
)
def test_arrays_that_cannot_be_clustered(tmp_path: Path, array: np.ndarray, message: str) -> None:
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(DataError, match=message):
        default_features(tmp_path / "a.npy")


@pytest.mark.parametrize("name", ["a.parquet", "a.npy"])
@pytest.mark.parametrize("kept", [0, 5, 200])
def test_a_cut_off_file_is_refused(tmp_path: Path, name: str, kept: int) -> None:
    pq.write_table(pa.table({"x": np.arange(100.0)}), tmp_path / "a.parquet")
    np.save(tmp_path / "a.npy", np.arange(100.0))
    path = tmp_path / name
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(DataError, match="cannot read"):
        default_features(path)


@pytest.mark.parametrize("values", [["a", "b", None, "a "], [0.5, 2.0, np.nan, 0.5], [-1, 7, None, -1]])
def test_classes_may_be_text_or_missing(tmp_path: Path, values: list) -> None:
    pq.write_table(pa.table({"kind": values}), tmp_path / "a.parquet")
    first, second, missing, fourth = open_table(tmp_path / "a.parquet").classes(0)
    assert first == fourth != second
    assert missing == -1 < min(first, second)
