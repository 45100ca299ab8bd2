"""`cluster --save`, `predict` and `cut`."""

import io
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from typer.testing import CliRunner

import peakwise as pw
from peakwise.cli import saved
from peakwise.cli.app import app
from peakwise.io.parquet import ParquetTable
from tests.blocks.helpers import blobs as blobs_of
from tests.blocks.helpers import frame_of, parquet_folder
from tests.cli.running import printed_facts, run_peakwise


@pytest.fixture
def fitted(blobs, monkeypatch):
    """in.csv's default model in model.npz, and its labels. Tables are read 150 rows at a time."""
    monkeypatch.setattr(saved, "rows_per_chunk", lambda *_: 150)
    printed_facts("cluster", "in.csv", "--save", "model.npz")
    return pw.load("model.npz").labels_


def error_of(*arguments, exit_code):
    result = run_peakwise(*arguments)
    assert result.exit_code == exit_code
    assert not Path("out.csv").exists()
    return result.stderr


def test_predict_matches_columns_by_name(blobs, fitted):
    new = blobs.assign(y=blobs.y.where(blobs.index != 399, 999), z=1.5)[["z", "y", "kind", "x"]]
    new.rename(columns={"x": "X "}).to_parquet("new.parquet")

    facts = printed_facts("predict", "model.npz", "new.parquet", "-o", "out.csv")

    assert (facts["Columns"], facts["Clusters"]) == ("X  as x, y", "2")
    assert facts["Noise"].startswith("1 row")
    written = pd.read_csv("out.csv")
    assert list(written) == ["z", "y", "kind", "X ", "cluster"]
    assert_array_equal(written.cluster, [*fitted[:-1], -1])


def test_predict_says_which_columns_it_needs(blobs, fitted):
    blobs.rename(columns={"x": "east"}).to_csv("new.csv", index=False)
    np.save("wide.npy", np.ones((5, 3)))

    assert "needs the columns ('x', 'y')" in error_of("predict", "model.npz", "new.csv", exit_code=2)
    assert "needs 2 different columns" in error_of("predict", "model.npz", "wide.npy", exit_code=2)
    printed_facts("predict", "model.npz", "new.csv", "--columns", "east,y", "-o", "out.npy")
    assert_array_equal(np.load("out.npy"), fitted)


def test_without_names_columns_go_by_their_order_and_a_note_says_so(blobs, fitted):
    np.save("new.npy", rows := blobs[["x", "y"]].to_numpy())
    (model := pw.KMeans(2).fit(rows)).save("unnamed.npz")

    assert "by their order" in printed_facts("predict", "model.npz", "new.npy", "-o", "a.npy")["Note"]
    assert "by their order" in printed_facts("predict", "unnamed.npz", "in.csv", "-o", "b.npy")["Note"]
    assert_array_equal(np.load("a.npy"), fitted)
    assert_array_equal(np.load("b.npy"), model.labels_)


def test_predict_in_a_pipeline(blobs, fitted):
    result = CliRunner().invoke(
        app, ["predict", "model.npz", "-", "-o", "-"], input=Path("in.csv").read_text()
    )

    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(result.stdout)), blobs.assign(cluster=fitted.astype(int))
    )
    assert "standard input: 400 rows" in result.stderr


def test_predict_reads_a_folder_under_a_memory_limit(blobs):
    Path("parts").mkdir()
    for number in range(2):
        blobs[200 * number : 200 * (number + 1)].to_parquet(f"parts/{number}.parquet", index=False)
    (model := pw.KMeans(2).fit(blobs[["y", "x"]])).save("model.npz")

    printed_facts("predict", "model.npz", "parts", "-o", "out.parquet", "--memory", "100kB")

    assert_array_equal(pd.read_parquet("out.parquet").cluster, model.labels_)
    assert "inside the input folder" in error_of(
        "predict", "model.npz", "parts", "-o", "parts/a.csv", exit_code=2
    )


@pytest.mark.parametrize(
    "options",
    [
        ["--metric", "mahalanobis"],
        ["--metric", "haversine", "--columns", "y,x"],
        ["--scale", "standard"],
    ],
    ids=str,
)
def test_predict_applies_the_scaling_of_the_fit(blobs, options):
    blobs[1::2].to_csv("half.csv", index=False)  # by itself it would be scaled otherwise
    printed_facts("cluster", "in.csv", "-o", "fit.npy", "--save", "model.npz", *options)

    facts = printed_facts("predict", "model.npz", "half.csv", "-o", "out.npy")

    assert "Metric" in facts or "Scaling" in facts
    assert_array_equal(np.load("out.npy"), np.load("fit.npy")[1::2])


def test_predict_gives_strengths_and_compares_the_noise_with_the_fits(blobs, fitted):
    labels, strengths = pw.load("model.npz").predict(
        blobs[["x", "y"]].to_numpy(), min_strength=0.25, return_strength=True
    )

    facts = printed_facts(
        "predict", "model.npz", "in.csv", "--strength", "--min-strength", 0.25, "-o", "out.parquet"
    )

    assert facts["Noise"].startswith(f"{(labels < 0).sum()} rows")
    assert facts["Noise"].endswith("of the fitted rows 25.0%")
    assert_array_equal(pd.read_parquet("out.parquet")[["cluster", "strength"]].T, [labels, strengths])


@pytest.mark.parametrize("method", [pw.DensityPeaks(), pw.ThreeWay(0.2)], ids=repr)
def test_predict_keeps_a_table_models_scaling_and_numbers(blobs, method):
    model = pw.TableModel(method, "minmax").fit(blobs)
    model.numbers_, model._first_unused = np.array([7, 2], np.int32), 8
    model.save("model.npz")
    blobs[["y", "x"]].to_csv("new.csv", index=False)

    facts = printed_facts("predict", "model.npz", "new.csv", "-o", "out.parquet")

    assert (facts["Scaling"], facts["Clusters"]) == ("minmax, as at the fit", "2")
    written = pd.read_parquet("out.parquet")
    assert_array_equal(written.cluster, model.predict(blobs))
    assert {number for listed in written.get("sure_clusters", [[2, 7]]) for number in listed} == {2, 7}


def test_a_compact_model_predicts_and_cannot_be_cut(blobs, fitted):
    printed_facts("cluster", "in.csv", "--save", "small.npz", "--compact")

    printed_facts("predict", "small.npz", "in.csv", "-o", "out.npy")

    assert_array_equal(np.load("out.npy"), fitted)
    assert "compact model, which cannot be cut" in error_of("cut", "small.npz", "-k", 2, exit_code=2)


def test_predict_categories_needs_no_identifier(blobs):
    table = blobs.assign(
        code=np.where(blobs.kind == "far", "007", "7"), name=[f"n{row}" for row in range(400)]
    )
    (model := pw.KPrototypes(2, random_state=0).fit(table)).save("model.npz")
    table[["code", "y", "x", "kind"]].to_csv("new.csv", index=False)

    printed_facts("predict", "model.npz", "new.csv", "-o", "out.parquet")

    written = pd.read_parquet("out.parquet")
    assert_array_equal(written.cluster, model.labels_)
    assert (set(written.code), written.x.dtype) == ({"007", "7"}, float)


def test_predict_writes_the_regions_of_overlapping_clusters(blobs):
    (model := pw.ThreeWay().fit(blobs[["x", "y"]])).save("model.npz")

    printed_facts("predict", "model.npz", "in.csv", "-o", "out.parquet")

    expected = model.predict_regions(blobs[["x", "y"]])[0].tolil().rows.tolist()
    assert list(map(list, pd.read_parquet("out.parquet").sure_clusters)) == expected


def test_a_late_bad_row_or_a_bad_model_writes_nothing(blobs, fitted):
    blobs.assign(y=blobs.y.where(blobs.index != 333)).to_csv("new.csv", index=False)
    Path("part.npz").write_bytes(Path("model.npz").read_bytes()[:-50])
    pw.AgglomerativeClustering().fit(blobs[["x"]]).save("tree.npz")

    assert "row 334, column 'y'" in error_of("predict", "model.npz", "new.csv", "-o", "out.csv", exit_code=1)
    assert "truncated" in error_of("predict", "part.npz", "in.csv", "-o", "out.csv", exit_code=1)
    assert "cannot label new rows" in error_of("predict", "tree.npz", "in.csv", "-o", "out.csv", exit_code=2)


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        (["-k", 5], {"n_clusters": 5}),
        (["--within", 1, "-k", 3], {"within": 1, "n_clusters": 3}),
        (["--min-cluster-size", 201], {"min_cluster_size": 201}),
        (["--centers", "3,8"], {"centers": [3, 8]}),
        (["--min-density", 1, "--min-delta", 0.5], {"min_density": 1, "min_delta": 0.5}),
    ],
    ids=str,
)
def test_cut_writes_labels_alone_or_beside_the_input(blobs, fitted, options, arguments):
    blobs[["y", "kind", "x"]].to_parquet("copy.parquet")
    expected = pw.DensityPeaks().fit(blobs[["x", "y"]]).cut(**arguments)

    printed_facts("cut", "model.npz", *options, "-o", "alone.csv")
    facts = printed_facts("cut", "model.npz", "copy.parquet", *options, "-o", "out.csv")

    assert facts["Clusters"] == str(expected.max() + 1)
    assert pd.read_csv("alone.csv").to_dict("list") == {"cluster": expected.tolist()}
    assert_array_equal(pd.read_csv("out.csv").cluster, expected)


@pytest.mark.parametrize(
    ("rows", "message"),
    [(range(399), "has 399 rows"), ([*range(400), 0], "more than 400"), ([*range(398), 399, 398], "order")],
)
def test_cut_refuses_another_table(blobs, fitted, rows, message):
    blobs.take(rows).to_csv("new.csv", index=False)

    assert message in error_of("cut", "model.npz", "new.csv", "-k", 3, "-o", "out.csv", exit_code=1)


def test_cut_a_hierarchy_from_the_library(blobs):
    (model := pw.AgglomerativeClustering().fit(blobs[["x", "y"]])).save("model.npz")
    pw.KMeans(2).fit(blobs[["x"]]).save("kmeans.npz")

    facts = printed_facts("cut", "model.npz", "in.csv", "--distance-threshold", 9, "-o", "out.npy")

    assert "only the number of rows" in facts["Note"]
    assert_array_equal(np.load("out.npy"), model.cut(distance_threshold=9))
    assert "does not take --min-delta" in error_of("cut", "model.npz", "--min-delta", 1, exit_code=2)
    assert "say how to cut" in error_of("cut", "model.npz", exit_code=2)
    assert "do not go together" in error_of("cut", "model.npz", "-k", 2, "--centers", 1, exit_code=2)
    assert "has no other cuts" in error_of("cut", "kmeans.npz", "-k", 3, exit_code=2)


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_parquet_is_not_decoded_anew_for_each_chunk(tmp_path, monkeypatch, output):
    monkeypatch.chdir(tmp_path)
    frame, reads, numbers = frame_of(blobs_of(1000, 20)), [], ParquetTable.numbers
    parquet_folder(Path("parts"), frame)
    (model := pw.KMeans(5).fit(frame)).save("model.npz")
    monkeypatch.setattr(saved, "rows_per_chunk", lambda *_: 100)
    monkeypatch.setattr(
        ParquetTable, "numbers", lambda table, columns: reads.append(table.n_rows) or numbers(table, columns)
    )

    printed_facts("predict", "model.npz", "parts", "-o", output)

    written = (pd.read_csv if output == "out.csv" else pd.read_parquet)(output)
    pd.testing.assert_frame_equal(written, frame.assign(cluster=model.labels_), check_dtype=False)
    assert [n_rows for n_rows in reads if n_rows > 1] == [334, 333, 333]


@pytest.mark.skipif(sys.platform == "win32", reason="has no SIGTERM to handle")
def test_sigterm_leaves_no_draft(blobs):
    pw.KMeans(2).fit(blobs[["x", "y"]]).save("model.npz")
    before = set(Path().iterdir())
    command = [sys.executable, "-m", "peakwise", "predict", "model.npz", "-", "-o", "out.csv"]

    def drafts():  # not a search within them, as such a folder may vanish meanwhile
        return [folder / "draft" for folder in Path().glob(".peakwise-*")]

    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        process.stdin.write(Path("in.csv").read_bytes())
        process.stdin.flush()
        while process.poll() is None and not any(map(Path.exists, drafts())):
            time.sleep(0.01)
        process.terminate()

        assert process.wait() in (130, 143)  # DuckDB reports any signal as Ctrl-C
    assert set(Path().iterdir()) == before
