"""With `--missing skip`, a command gives the complete rows what it gives a file of those alone."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tests.cli.running import printed_json, run_peakwise

SKIPPED = [0, 7, 8, 399]
IS_KEPT = ~np.isin(np.arange(400), SKIPPED)


@pytest.fixture(autouse=True)
def gapped(blobs):
    table = blobs.assign(w=np.arange(400) % 3 + 1).astype(object)
    table[IS_KEPT].to_csv("whole.csv", index=False)
    table.loc[SKIPPED[:2], "x"], table.loc[SKIPPED[2:], "y"] = ["", "n/a"], ["#DIV/0!", "NaN"]
    table.to_csv("in.csv", index=False)
    return table


def written(command):
    summary = printed_json(f"{command} -o out.csv")
    return pd.read_csv("out.csv", dtype=str, keep_default_na=False), summary


@pytest.mark.parametrize(
    "options",
    [
        "--truth kind --weight w",
        "--columns x,y --group-by kind",
        "--columns x,y --method kmeans -k 3 --scale standard",
        "--columns x,y --method dbscan --eps 0.4",
        "--columns x,y --method three-way",
        "--method kprototypes -k 2",
    ],
)
def test_the_other_rows_are_clustered_as_if_alone(gapped, options):
    expected, alone = written(f"cluster whole.csv {options}")

    rows, summary = written(f"cluster in.csv {options} --missing skip")

    assert_array_equal(rows[IS_KEPT], expected)
    assert_array_equal(rows[list(gapped)], gapped.astype(str))
    assert set(rows["cluster"][SKIPPED]) == {"-1"}
    assert (summary["n_rows"], summary["n_skipped"]) == (400, 4)
    for key in ("sizes", "n_noise", "adjusted_rand"):
        assert summary.get(key) == alone.get(key)


def test_rows_go_by_their_numbers_in_the_file():
    printed_json("cluster whole.csv --columns x,y --centers 0,1 --summary whole.tsv")
    printed_json("cluster in.csv --columns x,y --centers 1,2 --summary in.tsv --missing skip")

    whole, gapped = (pd.read_csv(name, sep="\t") for name in ("whole.tsv", "in.tsv"))
    for among_whole, in_file in zip(whole.pop("exemplars"), gapped.pop("exemplars"), strict=True):
        assert in_file == ";".join(str(np.flatnonzero(IS_KEPT)[int(row)]) for row in among_whole.split(";"))
    pd.testing.assert_frame_equal(whole, gapped)


def test_a_saved_model_is_cut_and_matched(gapped):
    gapped.loc[20, "w"] = ""
    gapped.to_csv("in.csv", index=False)
    fitted, _ = written("cluster in.csv --weight w --missing skip --save model.npz")

    cut, summary = written("cut model.npz in.csv -k 2")

    assert_array_equal(cut, fitted)
    assert summary["n_skipped"] == 5
    assert_array_equal(written("cut model.npz -k 2")[0]["cluster"], fitted["cluster"])
    assert_array_equal(written("cluster in.csv --weight w --missing skip --match model.npz")[0], fitted)
    assert run_peakwise("cut", "model.npz", "whole.csv", "-k", 2).exit_code == 1


def test_scores_leave_the_skipped_rows_out():
    for command in ("score {} --labels kind", "compare {} --methods kmeans --truth kind"):
        alone = printed_json(command.format("whole.csv --columns x,y"))
        summary = printed_json(command.format("in.csv --columns x,y --missing skip"))

        assert summary["n_skipped"] == 4
        assert (
            summary.get("methods", [summary])[0]["silhouette"]
            == alone.get("methods", [alone])[0]["silhouette"]
        )


def test_a_gap_in_a_column_that_is_left_out_skips_nothing(blobs):
    blobs.assign(flag=[None, *np.arange(399) // 7 % 2]).to_parquet("flags.parquet")

    assert printed_json("cluster flags.parquet --missing skip")["n_skipped"] == 0


def test_rows_beyond_the_budget_are_skipped_alike(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    X = np.random.default_rng(0).normal(size=(100_000, 2))
    X[::3, 1] = np.nan
    pd.DataFrame(X, columns=["x", "y"]).to_parquet("long.parquet")
    command = "cluster long.parquet --method kmeans -k 2 --missing skip"

    printed_json(f"{command} -o whole.npy")
    printed_json(f"{command} -o blocks.npy --memory 4MB")

    assert_array_equal(np.load("blocks.npy"), np.load("whole.npy"))
    assert_array_equal(np.load("blocks.npy") < 0, np.isnan(X[:, 1]))


def test_only_a_csv_file_is_told_of_the_csv_options(blobs):
    table = blobs.assign(y=["12 kg", *map(str, range(399))])
    table.to_parquet("unit.parquet")

    message = run_peakwise("cluster", "unit.parquet", "--columns", "x,y").stderr

    assert "'12 kg' is not a number" in message
    assert "--units" not in message


@pytest.mark.parametrize(
    ("options", "exit_code", "message"),
    [
        ("in.csv", 1, "column 'x': the value is missing (the first of 2 in this column). --missing skip"),
        ("unit.csv --missing skip", 1, "column 'y': '12 kg' is not a number. Correct"),
        ("none.csv --missing skip --columns x,y", 1, "has a missing value; 'y' lacks 100%"),
        ("in.csv --missing skip --centers 1,7", 1, "row 7, counted from 0, has a missing value"),
        ("in.csv --missing skip --metric precomputed", 2, "needs every distance"),
        ("in.csv --missing skip --scheduler unused", 2, "does not take --missing skip"),
    ],
)
def test_what_cannot_be_skipped_is_named(gapped, options, exit_code, message):
    gapped.assign(y=[*range(399), "12 kg"]).to_csv("unit.csv", index=False)
    gapped.assign(y="NA").to_csv("none.csv", index=False)

    result = run_peakwise("cluster", *options.split())

    assert result.exit_code == exit_code
    assert message in result.stderr
