"""Reading and writing in chunks gives what reading and writing the whole file gives."""

import gzip
import io
import os
import sys
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from peakwise.io.columns import choose_columns
from peakwise.io.errors import DataError
from peakwise.io.features import feature_chunks, read_features
from peakwise.io.reader import open_table
from peakwise.io.writer import LabelWriter

TEXTS = {
    "plain": "x,y\n1,2.5\n3,4\n5,6\n7,8\n9,1\n",
    "no header, no last line end": "1.5,2\n3,4\n5,6\n7,8",
    "marked, with blank lines": "\ufeff\r\n\r\nx;y\r\n1;2\r\n\r\n3;4\r\n5;6\r\n;\r\n\r\n;\r\n",
    "old line ends": "x,y\r1,2\r3,4\r5,6\r",
    "quotes": '"x\nx",t\n1,"a\n\n,""\nb"\n2,5" pipe\n3,""\n4, "c\nd"\n5,"e,"\n"",""\n',
    "one column": "x\n1\n2\n3\n\n\n",
    "a report": "Report;\n;\nx;y\r\nm;kg\n1,5;2\r \n3;1.004,5\n5;6\n7;8\nTotal;1.020,5\n\nSource: us\n",
    "aligned": '# x  t\n 1   "a  b"\n22\tc \n\n 3   ""\n',
    "totals": "x,y\n1,2\n3,4\n5,6\n9,12\n",
}


def pipe_in(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    return Path("-")


def label(X):
    return X[:, 0].astype(np.int32) % 3


def write_whole(source, output):
    table = open_table(source)
    used = choose_columns(table).used
    LabelWriter(table, output, clustered=used).write(label(read_features(table, used)))
    return sorted(table.notes)


def write_in_chunks(source, output, n_rows):
    table = open_table(source, once=True)
    used = choose_columns(table).used
    with LabelWriter(table, output, clustered=used).chunks() as write:
        for chunk, X in feature_chunks(table, used, n_rows):
            assert len(X) <= n_rows
            write(chunk, label(X))
    return sorted(table.notes)


def content(path):
    if path.suffix == ".parquet":
        return pq.read_table(path)
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_csv_in_chunks_is_the_whole_file(tmp_path, monkeypatch, text):
    (source := tmp_path / "in.csv").write_bytes(text.encode())
    notes = write_whole(source, tmp_path / "whole.csv")

    assert write_in_chunks(source, tmp_path / "file.csv", 1) == notes
    assert write_in_chunks(pipe_in(monkeypatch, text.encode()), tmp_path / "pipe.csv", 3) == notes
    assert content(tmp_path / "file.csv") == content(tmp_path / "pipe.csv") == content(tmp_path / "whole.csv")


@pytest.mark.parametrize(
    ("read", "written"),
    [
        ("csv.gz", "parquet"),
        ("csv.gz", "tsv.gz"),
        ("parquet", "parquet"),
        ("parquet", "npy"),
        ("npy", "csv"),
        ("npy", "parquet"),
    ],
)
def test_formats(tmp_path, read, written):
    source = tmp_path / f"in.{read}"
    if read == "npy":
        np.save(source, np.arange(10.0).reshape(5, 2))
    elif read == "parquet":
        columns = {"x": np.arange(5.0), "file_row_number": [9, 9, 0, 1, 2], "t": [["a"], [], None, ["b"], []]}
        pq.write_table(pa.table(columns, metadata={"who": "me"}), source, row_group_size=3)
    else:
        source.write_bytes(gzip.compress(b"x,y,t\n1,2,007\n3,4,a\n5,6,\n7,8.5,b\n9,1,c\n"))

    write_whole(source, whole := tmp_path / f"whole.{written}")
    write_in_chunks(source, chunked := tmp_path / f"chunked.{written}", 2)

    assert content(chunked) == content(whole)
    assert sorted(tmp_path.iterdir()) == sorted([source, whole, chunked])


@pytest.mark.parametrize("bad", ["7,oops", "7,", "7", "7,8,9", '7,"8', "7,1e999"])
def test_a_late_fault_gets_the_same_message_and_leaves_the_old_output(tmp_path, bad):
    (source := tmp_path / "in.csv").write_text("x,y\n" + "1,2\n" * 300 + bad + "\n3,4\n")
    (output := tmp_path / "out.csv").write_text("old")
    with pytest.raises(DataError) as whole:
        write_whole(source, output)

    with pytest.raises(DataError) as chunked:
        write_in_chunks(source, output, 150)

    assert str(chunked.value) == str(whole.value)
    assert output.read_text() == "old"


def test_a_folder_is_read_in_the_order_of_its_part_numbers(tmp_path):
    for name, values in {"part.10": [4.0], "part.2": [1.0, 2, 3], "part.3": [], "_notes": [9.0]}.items():
        pq.write_table(pa.table({"x": pa.array(values, pa.float64())}), tmp_path / f"{name}.parquet")
    table = open_table(tmp_path)

    chunks = [(chunk.first_row, X.ravel().tolist()) for chunk, X in feature_chunks(table, [0], 2)]

    assert chunks == [(0, [1, 2]), (2, [3]), (3, [4])]
    assert_array_equal(read_features(table, [0]).ravel(), [1, 2, 3, 4])
    pq.write_table(pa.table({"x": [1]}), tmp_path / "part.11.parquet")
    with pytest.raises(DataError, match=r"part\.11\.parquet does not have the column names and types"):
        open_table(tmp_path)


def test_rows_that_trickle_in_come_out_before_the_pipe_ends(monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        pipe.write(b"x,y\n1,2\n3,")
        chunks = feature_chunks(open_table(Path("-"), once=True), [0, 1], 1000)
        assert next(chunks)[1].tolist() == [[1, 2]]
        pipe.write(b"4\n5,6\n")
        assert next(chunks)[1].tolist() == [[3, 4], [5, 6]]
        pipe.close()
        assert next(chunks, None) is None


def test_extra_results_are_lists_in_parquet_and_text_in_csv(tmp_path):
    (source := tmp_path / "in.csv").write_text("x,sure\n1,a\n2,b\n3,c\n")
    extras = {"sure": sparse.csr_array([[1, 0, 1], [0, 0, 0], [0, 1, 0]]), "share": np.array([0.5, 1, 0])}
    table, labels = open_table(source), np.array([0, -1, 1])

    for name in ("out.csv", "out.parquet"):
        LabelWriter(table, tmp_path / name, clustered=[0], extra_names=list(extras)).write(labels, extras)

    expected = "x,sure,cluster,sure_2,share\n1,a,0,0;2,0.5\n2,b,-1,,1.0\n3,c,1,1,0.0\n"
    assert (tmp_path / "out.csv").read_text() == expected
    assert duckdb.read_parquet(str(tmp_path / "out.parquet"))["sure_2"].fetchall() == [
        ([0, 2],),
        ([],),
        ([1],),
    ]


@pytest.mark.parametrize("ending", ["csv.gz", "jsonl"])
def test_text_that_threads_share_is_that_of_one(tmp_path, ending):
    pq.write_table(
        pa.table({"x": np.arange(3001.0), "none": pa.nulls(3001)}), source := tmp_path / "in.parquet"
    )
    write_whole(source, whole := tmp_path / f"whole.{ending}")
    write_in_chunks(source, chunked := tmp_path / f"chunked.{ending}", 2000)
    assert content(chunked) == content(whole)
