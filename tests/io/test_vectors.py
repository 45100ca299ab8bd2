"""Embeddings that are stored as one column of lists."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from peakwise.blocks.files import read_blocks, read_rows
from peakwise.io.errors import DataError
from peakwise.io.features import read_features
from peakwise.io.reader import open_table
from peakwise.io.writer import LabelWriter
from peakwise.settings import config

X = np.random.default_rng(0).normal(size=(40, 12)).astype(np.float32)


def saved(path: Path, lists: list, kind=None) -> Path:
    if path.suffix == ".parquet":
        pq.write_table(
            pa.table({"v": pa.array(lists, kind), "n": range(len(lists))}), path, row_group_size=15
        )
    elif path.suffix == ".csv":
        path.write_text("v,n\n" + "".join(f'"{items}",{n}\n' for n, items in enumerate(lists)))
    else:
        path.write_text("".join(json.dumps({"v": items, "n": n}) + "\n" for n, items in enumerate(lists)))
    return path


@pytest.mark.parametrize(
    ("name", "rows", "kind"),
    [
        ("a.parquet", X, pa.list_(pa.float32())),
        ("a.parquet", X, pa.list_(pa.float32(), 12)),
        ("a.parquet", X / np.float64(3), pa.large_list(pa.float64())),
        ("a.jsonl", X, None),
        ("a.csv", X, None),
        ("a.jsonl", X / np.float64(3), None),
    ],
)
def test_a_vector_is_read_and_written_in_its_own_precision(tmp_path, name, rows, kind):
    table = open_table(saved(tmp_path / name, rows.tolist(), kind))
    used = table.unfolded([0])

    LabelWriter(table, tmp_path / "b.parquet", clustered=used).write(np.zeros(40, int))

    assert_array_equal(read_features(table, used), rows, strict=True)
    written = pq.read_table(tmp_path / "b.parquet")
    assert written.column_names == ["v", "n", "cluster"]
    assert_array_equal(np.stack(written["v"].to_numpy()), rows, strict=True)


@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl", "a.csv"])
def test_a_vector_beside_a_column_in_little_memory(tmp_path, name):
    table = open_table(saved(tmp_path / name, X.tolist()))
    used, expected = table.unfolded([1, 0]), np.column_stack([np.arange(40), X])
    assert_array_equal(table.numbers(used[::-3]), expected[:, ::-3])
    with config(memory=15_000):
        assert_array_equal(read_rows(table, used), expected)
        assert_array_equal(np.concatenate(list(read_blocks(table, used))), expected)


def test_short_chunks_are_cut_from_the_rows_that_are_held(tmp_path):
    table = open_table(saved(tmp_path / "a.parquet", X.tolist()))
    with config(memory=10_000):  # holds two chunks
        chunks = [chunk.numbers(table.unfolded([0])) for chunk in table.chunks(7)]
    assert_array_equal(np.concatenate(chunks), X)


@pytest.mark.parametrize(("name", "place"), [("a.parquet", "row 3"), ("a.jsonl", "line 3")])
@pytest.mark.parametrize(
    ("items", "problem"),
    [
        ([1.0], "length is 1, not 2"),
        (None, "the value is missing"),
        ([], "missing"),
        ([1.0, None], "missing"),
        ([1.0, np.nan], "not finite"),
    ],
)
def test_a_bad_list_is_named(tmp_path, name, place, items, problem):
    table = open_table(saved(tmp_path / name, [[1.0, 2], [3, 4], items, [5, 6]]))
    with pytest.raises(DataError, match=f"{place}, column 'v.*{problem}"):
        read_features(table, table.unfolded([0]))


def test_missing_lists_are_gaps_where_those_are_allowed(tmp_path):
    table = open_table(saved(tmp_path / "a.jsonl", [None, [1, 2], "n/a", [], [3, 4]]))
    table.allows_gaps, gap = True, [np.nan, np.nan]
    assert_array_equal(read_features(table, table.unfolded([0])), [gap, [1, 2], gap, gap, [3, 4]])


def test_lists_of_many_lengths_are_no_vector(tmp_path):
    table = open_table(saved(tmp_path / "a.parquet", [None, [1, 2], [3], [4, 5, 6]]))
    assert table.names == ["v", "n"]
    assert table.non_numeric([0, 1]) == {0: "lists of differing lengths: 2 in row 2, 1 in row 3"}
