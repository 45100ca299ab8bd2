"""Parquet as a folder or a pattern."""

import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from peakwise.io.columns import choose_columns
from peakwise.io.destination import check_destination
from peakwise.io.errors import DataError, UsageError
from peakwise.io.features import feature_chunks
from peakwise.io.reader import open_table
from peakwise.io.sources import files_of
from peakwise.io.writer import LabelWriter


@pytest.fixture(autouse=True)
def in_a_folder_with_an_awkward_name(tmp_path, monkeypatch):
    (folder := tmp_path / "run=[1]'").mkdir()
    monkeypatch.chdir(folder)


def write(name: str, **columns) -> None:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns or {"x": [1.0]}), name)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("d/p*.parquet", ["p2", "p10"]),
        ("d/p?.parquet", ["p2"]),
        ("d/**/p*.parquet", ["p2", "p10", "s/p1"]),
        ("d/*", ["[pq]2", "p2", "p10", "s/p1"]),
        ("d/**", ["[pq]2", "p2", "p10", "s/p1"]),
        ("d", ["[pq]2", "p2", "p10", "s/p1"]),
        ("*/_old/*.parquet", ["_old/p3"]),
        ("d/[pq]2.parquet", ["[pq]2"]),
    ],
)
def test_the_files_and_their_order(source, expected):
    for name in ("p10", "p2", "s/p1", "[pq]2", "_old/p3", ".p4"):
        write(f"d/{name}.parquet")
    Path("d/_SUCCESS").touch()
    for path in (Path(source), Path(source).absolute()):
        assert files_of(path) == [
            path.parents[len(Path(source).parts) - 1] / f"d/{name}.parquet" for name in expected
        ]


@pytest.mark.parametrize(
    ("source", "message"),
    [("*.parquet", "matches no"), ("*.csv", "only Parquet files are read together"), ("d", "Delta table")],
)
def test_sources_that_are_refused(source, message):
    Path("a.csv").touch()
    write("d/_delta_log/1.parquet")
    with pytest.raises(UsageError, match=message):
        files_of(Path(source))


@pytest.mark.parametrize(
    ("source", "joining", "apart"),
    [
        ("d/*.parquet", "d/out.parquet", "d/out.csv"),
        ("d/**/p*.parquet", "d/s/p.parquet", "d/s/out.parquet"),
        ("d*", "link/s/out.parquet", "out.parquet"),
        ("link", "d/out.parquet", "out.parquet"),
    ],
)
def test_an_output_may_not_join_the_input(source, joining, apart):
    write("d/p1.parquet")
    Path("d/s").mkdir()
    Path("link").symlink_to("d")
    Path("same.parquet").hardlink_to("d/p1.parquet")

    check_destination(Path(apart), source=Path(source))
    with pytest.raises(UsageError, match=r"next run would read|inside the input folder"):
        check_destination(Path(joining), source=Path(source))
    with pytest.raises(UsageError, match="is the input"):
        check_destination(Path("same.parquet"), source=Path(source))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"x": [1.0]}, "lacks 'y'"),
        ({"x": [1.0], "y": [1], "z": [1]}, "also has 'z'"),
        ({"x": ["1"], "y": [1]}, "its 'x' is varchar, not double"),
        ({"y": [1], "x": [1.0]}, "another order"),
    ],
)
def test_files_that_differ_are_named_with_the_difference(columns, message):
    write("a.parquet", x=[1.0], y=[1])
    write("b.parquet", **columns)
    with pytest.raises(DataError, match=rf"b\.parquet does not .* of a\.parquet: .*{message}"):
        open_table(Path("*.parquet"))


def test_a_bad_value_is_named_with_its_file():
    write("a.parquet", x=[1.0, 2])
    write("b.parquet", x=[3.0, None])
    with pytest.raises(DataError, match=r"row 4 \(row 2 of b\.parquet\), column 'x'"):
        list(feature_chunks(open_table(Path("*.parquet")), [0], 1))


@pytest.mark.parametrize("source", ["d", "d/*/*/*.parquet"])
def test_partitions_are_columns_that_are_carried_through(source):
    write("d/year=10/it's=007/a.parquet", x=[3.0], file_index=["c"])
    write("d/year=9/it's=a%2Fb/a.parquet", x=[1.0, 2.0], file_index=["a", "b"])
    write("d/year=__HIVE_DEFAULT_PARTITION__/x=4/a.parquet", x=[4.0], file_index=["d"])
    table = open_table(Path(source).absolute())

    LabelWriter(table, Path("whole.parquet"), clustered=[0]).write(np.zeros(4, int))
    with LabelWriter(table, Path("chunks.csv"), clustered=[0]).chunks() as write_chunk:
        for chunk in table.chunks(2):
            write_chunk(chunk, np.zeros(chunk.n_rows, int))

    assert choose_columns(table).used == [0]
    assert pq.read_table("whole.parquet", columns=["year", "it's"]).to_pydict() == {
        "year": [9, 9, 10, None],
        "it's": ["a/b", "a/b", "007", None],
    }
    rows = ["x,file_index,year,it's,cluster", "1.0,a,9,a/b,0", "2.0,b,9,a/b,0", "3.0,c,10,007,0", "4.0,d,,,0"]
    assert Path("chunks.csv").read_text().splitlines() == rows


def test_a_partition_s_key_may_start_with_an_underscore():
    write("d/_day=1/a.parquet")
    write("d/_temporary/_day=2/a.parquet")
    assert files_of(Path("d")) == [Path("d/_day=1/a.parquet")]


@pytest.mark.skipif(os.name == "nt", reason="needs a backslash in a name")
def test_a_backslash_does_not_lead_to_another_file():
    write("a/b.parquet")
    write(name := "a\\b.parquet")
    with pytest.raises(UsageError, match="has both a backslash"):
        open_table(Path(name))


def test_fractions_stored_as_text_are_not_dropped():
    late = [None] * 250 + ["1.5"] * 50
    write("a.parquet", x=["2.5"] * 299 + ["n/a"], late=late, rooms=["10115"] * 300, code=["007"] * 300)
    choice = choose_columns(table := open_table(Path("a.parquet")))

    assert (choice.used, choice.left_out) == ([0, 1], {2: "whole numbers stored as text", 3: "text"})
    with pytest.raises(DataError, match="row 300, column 'x': 'n/a' is not a number"):
        list(feature_chunks(table, [0], 200))
