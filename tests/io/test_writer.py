import csv
import gzip
from datetime import date
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from peakwise.io.database import explaining_errors
from peakwise.io.errors import DataError
from peakwise.io.reader import open_table
from peakwise.io.writer import LabelWriter
from peakwise.settings import config

ODD_NAMES = ["a.b", 'say "hi"', "it's", " padded ", "select", "[red]", "größe", "c0", "label", "*", "a,b\nc"]


def write_labels(source: Path, output: Path, labels, clustered=(0,)) -> LabelWriter:
    writer = LabelWriter(open_table(source), output, clustered=clustered)
    writer.write(np.asarray(labels))
    return writer


@pytest.mark.parametrize("separator", [",", ";"])
def test_csv_text_goes_out_as_it_came_in(tmp_path: Path, separator: str) -> None:
    lines = ["x,X,,x,code,note", '1.50,T,01/02/2020,1e3,007,"a ""b"",\nc"', '2, f ,,NULL,"",größe']
    lines = [line.replace(",", separator) for line in lines]
    (tmp_path / "a.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")

    write_labels(tmp_path / "a.csv", tmp_path / "b.csv", [0, -1])

    expected = [f"{line}{separator}{label}\n" for line, label in zip(lines, ["cluster", 0, -1], strict=True)]
    assert (tmp_path / "b.csv").read_text(encoding="utf-8") == "".join(expected)


def test_parquet_keeps_its_types_and_values(tmp_path: Path) -> None:
    table = pa.table(
        {
            "x": pa.array([0.1, 2], pa.float32()),
            "small": pa.array([255, None], pa.uint8()),
            "huge": pa.array([2**64 - 1, 0], pa.uint64()),
            "price": [Decimal("1.50"), None],
            "day": [date(2020, 2, 1), None],
            "moment": pa.array([1, 2], pa.timestamp("ns")),
            "instant": pa.array([1, 2], pa.timestamp("ns", "UTC")),
            "nested": [{"a": [1], "b": "c"}, None],
            "bytes": [b"\xff", b""],
            **{name: ["", None] for name in ODD_NAMES},
        }
    )
    pq.write_table(table, tmp_path / "a.parquet")
    writer = write_labels(tmp_path / "a.parquet", tmp_path / "b[1]'.parquet", [1, 0])
    assert pq.read_table(tmp_path / "b[1]'.parquet").equals(table.append_column("cluster", [[1, 0]]))
    assert writer.notes == []


def test_odd_names_reach_a_csv_file(tmp_path: Path) -> None:
    names = [*ODD_NAMES, "x", "X", ""]
    pq.write_table(pa.table({name: [1] for name in names}), tmp_path / "a.parquet")
    write_labels(tmp_path / "a.parquet", tmp_path / "b.csv", [0])
    with (tmp_path / "b.csv").open(encoding="utf-8", newline="") as file:
        assert next(csv.reader(file)) == [*names, "cluster"]


def test_a_pandas_index_survives(tmp_path: Path) -> None:
    frame = pd.DataFrame({"x": [1.0, 2.0]}, index=[7, 3]).iloc[[0, 1, 0]]
    frame.to_parquet(tmp_path / "a.parquet")
    write_labels(tmp_path / "a.parquet", tmp_path / "b.parquet", [1, 0, 1])
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "b.parquet"), frame.assign(cluster=[1, 0, 1]))


def test_a_widened_type_is_noted(tmp_path: Path) -> None:
    table = pa.table({"x": [1.0], "half": np.float16([1]), "when": pa.array([1], pa.timestamp("ms"))})
    pq.write_table(table, tmp_path / "a.parquet")
    writer = write_labels(tmp_path / "a.parquet", tmp_path / "b.parquet", [0])
    assert writer.notes == ["written with the same values in a wider type: half, when"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"x": [1], "X": [2]}, "'X' repeats the name 'x'"),
        ({"x": [1], "": [2]}, "column 2 has no name"),
        ({"x": [1], "s": [{"a": 1, "A": 2}]}, "differ only in case"),
        ({"x": [1], "d": [Decimal("1." + "1" * 45)]}, "more than 38 digits"),
    ],
)
def test_what_would_be_altered_is_refused_at_once(tmp_path: Path, columns: dict, message: str) -> None:
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    with pytest.raises(DataError, match=message):
        LabelWriter(open_table(tmp_path / "a.parquet"), tmp_path / "b.parquet", clustered=[0])


def test_clustered_csv_columns_become_numbers_in_parquet_unless_digits_would_go(tmp_path: Path) -> None:
    (tmp_path / "a.csv").write_text("x,n,zip,other\n1.50,9007199254740993,007,1.50\n2,-4,100,T\n,,,\n")
    write_labels(tmp_path / "a.csv", tmp_path / "b.parquet", [0, 1], clustered=[0, 1, 2])
    assert pq.read_table(tmp_path / "b.parquet").to_pydict() == {
        "x": [1.5, 2.0],
        "n": [9007199254740993, -4],
        "zip": ["007", "100"],
        "other": ["1.50", "T"],
        "cluster": [0, 1],
    }


@pytest.mark.parametrize("name", ["b.parquet", "b.csv"])
def test_rows_keep_their_order_across_row_groups(tmp_path: Path, name: str) -> None:
    rows = np.random.default_rng(0).permutation(300_000)
    pq.write_table(pa.table({"x": rows}), tmp_path / "a.parquet", row_group_size=7_001)
    write_labels(tmp_path / "a.parquet", tmp_path / name, rows % 97)
    written = open_table(tmp_path / name).numbers([0, 1])
    assert_array_equal(open_table(tmp_path / "a.parquet").numbers([0])[:, 0], rows)
    assert_array_equal(written, np.column_stack([rows, rows % 97]))


def test_npy_on_either_side_means_the_labels_alone(tmp_path: Path) -> None:
    np.save(tmp_path / "a.npy", np.zeros((2, 3)))
    (tmp_path / "a.csv").write_text("x,y\n1,2\n3,4\n")
    write_labels(tmp_path / "a.npy", tmp_path / "b.csv", [1, -1])
    write_labels(tmp_path / "a.csv", tmp_path / "b.NPY", [1, -1])
    assert (tmp_path / "b.csv").read_text() == "cluster\n1\n-1\n"
    assert np.load(tmp_path / "b.NPY").tolist() == [1, -1]


def test_compressed_tsv_out(tmp_path: Path) -> None:
    (tmp_path / "a.csv").write_text("x,cluster\n1,old\n")
    writer = write_labels(tmp_path / "a.csv", tmp_path / "b.tsv.gz", [0])
    assert gzip.decompress((tmp_path / "b.tsv.gz").read_bytes()) == b"x\tcluster\tcluster_2\n1\told\t0\n"
    assert "cluster_2" in writer.notes[0]


def test_an_input_that_changed_meanwhile_is_not_labelled(tmp_path: Path) -> None:
    (tmp_path / "a.csv").write_text("x\n1\n2\n")
    writer = LabelWriter(open_table(tmp_path / "a.csv"), tmp_path / "b.csv", clustered=[0])
    (tmp_path / "a.csv").write_text("x\n0\n1\n2\n")
    with pytest.raises(DataError, match="changed while"):
        writer.write(np.array([0, 1]))
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_parquet_row_groups_are_short_under_a_small_budget(tmp_path: Path) -> None:
    with config(memory="1MB"):
        LabelWriter(None, path := tmp_path / "out.parquet", clustered=[]).write(np.arange(50_000))

    assert pq.ParquetFile(path).metadata.row_group(0).num_rows < 10_000
    assert pq.read_table(path)["cluster"].to_pylist() == list(range(50_000))


def test_wide_parquet_is_copied_in_strips_under_a_small_budget(tmp_path: Path) -> None:
    table = pa.table({f"x{column}": np.arange(9000) * column for column in range(17)} | {"t": [["a"]] * 9000})
    pq.write_table(table, tmp_path / "a.parquet")
    source, labels = open_table(tmp_path / "a.parquet"), np.arange(9000) % 7

    with config(memory="1MB"), LabelWriter(source, tmp_path / "b.parquet", clustered=[0]).chunks() as write:
        write(None, labels)

    assert pq.read_table(tmp_path / "b.parquet").equals(table.append_column("cluster", [labels]))


def test_a_writing_thread_s_error_is_told_in_plain_words() -> None:
    cause = (
        '{"exception_type":"IO","exception_message":"Could not write \\"a\\": No space left","errno":"28"}'
    )
    with (
        pytest.raises(DataError, match=r'^cannot write b: Could not write "a": No space left$'),
        explaining_errors("write b"),
    ):
        raise duckdb.IOException(f"Async write failed for range [offset=0, size=1]: {cause}")
