"""`peakwise cluster --scheduler` writes what a run on one machine writes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from peakwise.distributed.tables import SharedTable
from peakwise.io.errors import DataError
from peakwise.io.reader import open_table
from peakwise.tables.scaling import TableScaler
from tests.cli.running import printed_facts, run_peakwise
from tests.distributed.cases import blobs, chunked


@pytest.fixture
def table(tmp_path, monkeypatch):
    """In two files, with columns in different units, a flag and text."""
    monkeypatch.chdir(tmp_path)
    X, rows = blobs(1000), np.arange(1000)
    table = pd.DataFrame({"age": X[:, 0], "income": X[:, 1] * 9000, "member": np.int8(rows % 2), "name": "a"})
    Path("in").mkdir()
    table[:700].to_parquet("in/1.parquet", index=False)
    table[700:].to_parquet("in/2.parquet", index=False)
    return table


@pytest.mark.parametrize(
    ("options", "output"),
    [
        ([], "out.parquet"),
        (["--method", "kmeans", "-k", 4, "--weight", "member"], "out.csv"),
        pytest.param(["--method", "dbscan", "--scale", "minmax"], "out.csv", marks=pytest.mark.slow),
    ],
)
def test_output_and_summary_are_those_of_one_machine(client, table, options, output):
    read = pd.read_parquet if output.endswith("parquet") else pd.read_csv
    alone, expected = printed_facts("cluster", "in", "-o", output, *options), read(output)

    facts = printed_facts("cluster", "in", "-o", output, *options, "--scheduler", client.scheduler.address)

    pd.testing.assert_frame_equal(read(output), expected)
    assert facts["Workers"].startswith("2 at")
    for heading in ("Columns", "Left out", "Scaling", "Route", "Clusters", "Sizes"):
        assert facts[heading] == alone[heading]


@pytest.mark.slow
def test_coordinates_are_found_by_name(client, table):
    table.assign(lat=table.age, lon=table.income / 9000).to_parquet("places.parquet")
    printed_facts("cluster", "places.parquet", "-o", "alone.npy")

    facts = printed_facts(
        "cluster", "places.parquet", "-o", "out.npy", "--scheduler", client.scheduler.address
    )

    assert facts["Columns"].startswith("lat, lon")
    assert_array_equal(np.load("out.npy"), np.load("alone.npy"))


def test_list_columns_in_a_pattern_of_partitions(cluster, table):
    """In one file alone, the tags look like a vector too."""
    X, year = blobs(1000, 3), np.repeat([2023, 2024], [100, 900])
    tags = [[7] * (2 if row < 100 else 3 + row % 5) for row in range(1000)]
    rows = pd.DataFrame({"tags": tags, "vector": list(X), "year": year})
    rows.to_parquet("years", partition_cols=["year"], basename_template="{i}.parquet")
    arguments = "cluster", "years/*/*.parquet", "--method", "kmeans", "-k", 5, "--columns", "vector"
    on_workers = *arguments, "--scheduler", cluster.scheduler_address
    printed_facts(*arguments, "-o", "alone.csv")

    printed_facts(*on_workers, "-o", "out.csv")
    rows.drop(columns="year").assign(vector=list(np.tile(X, 2))).to_parquet("years/year=2024/1.parquet")
    ragged = run_peakwise(*on_workers)

    assert Path("out.csv").read_text() == Path("alone.csv").read_text()
    assert ragged.exit_code == 1
    assert "1.parquet, column 'vector': the lists' length is not 3" in ragged.stderr


def test_a_bad_value_is_named_by_its_row_in_the_file(cluster, table):
    table.loc[805, "age"] = np.nan
    table[700:].to_parquet("in/2.parquet", index=False)

    result = run_peakwise("cluster", "in", "--scheduler", cluster.scheduler_address)

    assert result.exit_code == 1
    assert "2.parquet, row 106" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["in", "--method", "kmodes"], "takes --method"),
        (["in", "--save", "m.npz"], "--save"),
        (["in.csv"], "Parquet"),
    ],
)
def test_refusals(cluster, table, arguments, message):
    table.to_csv("in.csv", index=False)

    result = run_peakwise("cluster", *arguments, "--scheduler", cluster.scheduler_address)

    assert result.exit_code == 2
    assert message in result.stderr


def test_the_old_output_stays_if_the_input_changes_or_a_block_fails(tmp_path):
    np.save(source := tmp_path / "in.npy", blobs(70_000))
    (output := tmp_path / "out.npy").write_text("old")
    shared = SharedTable(open_table(source))
    labels = (shared.read([0, 1])[:, 0] > 0).astype(np.int32).persist()

    with pytest.raises(ZeroDivisionError):
        shared.write(labels.map_blocks(lambda block: 1 // 0, meta=labels._meta), [0, 1], output, None)
    shared.write(labels, [0, 1], tmp_path / "new.npy", None)
    np.save(source, blobs(10))
    with pytest.raises(DataError, match="has changed"):
        shared.write(labels, [0, 1], output, None)

    assert output.read_text() == "old"
    assert_array_equal(np.load(tmp_path / "new.npy"), blobs(70_000)[:, 0] > 0)


@pytest.mark.parametrize("scale", ["standard", "robust", "log"])
def test_scaling_has_the_bits_of_one_machine(scale):
    X = blobs(90_000, 3).astype(float) * [1, 1e4, 1]
    X[:, 2] = np.round(X[:, 2] / 2)

    scaler = TableScaler(scale).fit_numbers(rows := chunked(X, 4), None)

    assert_array_equal(scaler.transform(rows).compute(), TableScaler(scale).fit_transform(X))
