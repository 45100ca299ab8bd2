import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import peakwise as pw
from peakwise_kernels import DeviceError
from tests.cli.running import printed_facts, run_peakwise

SHARED_SHAPES = Path(__file__).parents[3] / "shared/data/shapes"


def run_cluster(*arguments: object):
    return run_peakwise("cluster", *arguments)


def summary_facts(*arguments: object) -> dict[str, str]:
    return printed_facts("cluster", *arguments)


def test_without_an_output_it_only_reports(blobs: pd.DataFrame) -> None:
    facts = summary_facts("in.csv", "--truth", "kind", "-k", 2)
    assert facts.pop("Route").startswith("kdtree on ")
    assert "cluster" in facts.pop("Time")
    assert facts == {
        "Input": "in.csv: 400 rows",
        "Columns": "x, y (float64)",
        "Left out": "kind (the truth)",
        "Scaling": "none, as the columns seem to share a unit",
        "Clusters": "2",
        "Sizes": "200  200",
        "ARI": "1.0000 against kind",
        "Scores": "Pair F1 1.0000, AMI 1.0000, NMI 1.0000, Accuracy 1.0000, Purity 1.0000",
    }
    assert list(Path().iterdir()) == [Path("in.csv")]


@pytest.mark.parametrize("source", ["in.csv", "in.parquet"])
@pytest.mark.parametrize(("output", "read"), [("out.csv", pd.read_csv), ("out.parquet", pd.read_parquet)])
def test_the_output_is_the_input_plus_the_librarys_labels(blobs, source: str, output: str, read) -> None:
    blobs.to_parquet("in.parquet")
    summary_facts(source, "-o", output)
    written = read(output)
    assert_array_equal(written.pop("cluster"), pw.DensityPeaks().fit(blobs[["x", "y"]].to_numpy()).labels_)
    pd.testing.assert_frame_equal(written, blobs)


def test_npy_gives_the_labels_alone(blobs: pd.DataFrame) -> None:
    X = blobs[["x", "y"]].to_numpy()
    np.save("in.npy", X)
    assert summary_facts("in.npy", "-o", "out.npy")["Output"] == "out.npy (the labels alone)"
    assert_array_equal(np.load("out.npy"), pw.DensityPeaks().fit(X).labels_)


def test_an_output_can_be_clustered_again(blobs: pd.DataFrame) -> None:
    summary_facts("in.csv", "-o", "once.csv")
    facts = summary_facts("once.csv", "-o", "twice.csv", "--truth", "cluster")
    assert (facts["Columns"], facts["ARI"]) == ("x, y (float64)", "1.0000 against cluster")
    assert "the labels are in cluster_2" in facts["Note"]
    summary_facts("twice.csv", "-o", "thrice.csv", "--label-column", "group")
    assert list(pd.read_csv("thrice.csv")) == ["x", "y", "kind", "cluster", "cluster_2", "group"]


def test_options_reach_the_estimator(blobs: pd.DataFrame, monkeypatch: pytest.MonkeyPatch) -> None:
    given = {}

    def record(model, X) -> None:
        given.update(model.get_params())
        raise KeyboardInterrupt

    monkeypatch.setattr(pw.DensityPeaks, "fit", record)
    options = (
        "-k 3 --density cutoff --radius 0.5 --n-neighbors 7 --min-cluster-size 4 --halo"
        " --neighbors exact --device cpu -j 1"
    )
    run_cluster("in.csv", *options.split())
    assert given == {
        "metric": "euclidean",
        "metric_params": None,
        "n_clusters": 3,
        "density": "cutoff",
        "radius": 0.5,
        "n_neighbors": 7,
        "centers": "saddle",
        "min_cluster_size": 4,
        "radius_params": None,
        "centers_params": None,
        "noise": "auto",
        "max_radius": None,
        "halo": True,
        "neighbors": "exact",
        "min_recall": 0.95,
        "device": "cpu",
        "n_jobs": 1,
        "progress": False,
        "random_state": 0,
    }


def test_many_sizes_are_summarised(blobs: pd.DataFrame) -> None:
    facts = summary_facts("in.csv", "-k", 30, "--centers", "gamma")
    assert facts["Clusters"] == "30"
    assert re.fullmatch(r"largest( +\d+){5}; median \d+; smallest \d+", facts["Sizes"])


def test_rows_with_no_truth_are_not_scored(blobs: pd.DataFrame) -> None:
    blobs.loc[:9, "kind"] = None
    blobs.to_csv("in.csv", index=False)
    assert (
        "1.0000 against kind (not scored: 10 rows"
        in summary_facts("in.csv", "--truth", "kind", "-k", 2)["ARI"]
    )


def test_clustering_on_a_label_column_is_pointed_out(blobs: pd.DataFrame) -> None:
    blobs.assign(label=1).to_csv("in.csv", index=False)
    assert "--truth label" in summary_facts("in.csv")["Note"]


def test_names_are_neither_markup_nor_sql(blobs: pd.DataFrame) -> None:
    blobs.set_axis(["[/red]", "a,'b", "\x1b[2J"], axis=1).to_csv("in.csv", index=False)
    facts = summary_facts("in.csv", "--columns", '[/red],"a,\'b"', "-o", "[b].csv", "--label-column", "'; --")
    assert facts["Columns"] == "[/red], a,'b (float64)"
    assert facts["Left out"] == r"\x1b[2J (not in --columns)"
    assert pd.read_csv("[b].csv").columns[-1] == "'; --"


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        ("absent.csv", 2, "there is no file absent.csv"),
        (".", 2, "holds no .parquet file"),
        ("in.csv -o out.xlsx", 2, "as .csv files"),
        ("in.csv -o in.csv", 2, "is the input"),
        ("in.csv -o absent/out.csv", 2, "no folder"),
        ("in.csv -o out.csv --label-column x", 2, "already has a column"),
        ("in.csv --columns x,z", 2, "no column 'z'"),
        ("in.csv --truth z", 2, "no column 'z'"),
        ("in.csv --colums x", 2, "No such option"),
        ("in.csv -k 0", 2, "Invalid value"),
        ("in.csv --density gauss", 2, "Invalid value"),
        ("in.csv --radius nan", 2, "positive number"),
        ("in.csv --radius 1", 2, "--radius needs"),
        ("in.csv --centers gamma", 2, "needs -k"),
        ("in.csv --columns x,kind", 1, "row 1, column 'kind': 'near' is not a number"),
    ],
)
def test_mistakes_stop_it_before_any_clustering(blobs, monkeypatch, arguments, exit_code, message) -> None:
    monkeypatch.setattr(pw.DensityPeaks, "fit", None)
    result = run_cluster(*arguments.split())
    assert (result.exit_code, result.stdout) == (exit_code, "")
    assert message in result.stderr


def test_more_clusters_than_rows_is_a_data_error(blobs: pd.DataFrame) -> None:
    result = run_cluster("in.csv", "-k", 401)
    assert result.exit_code == 1
    assert "-k is 401, but" in result.stderr


@pytest.mark.parametrize(
    ("failure", "exit_code", "message"),
    [
        (KeyboardInterrupt(), 130, "Interrupted.\n"),
        (MemoryError(), 1, "Error: out of memory\n"),
        (DeviceError("no [GPU]"), 1, "Error: no [GPU]\n"),
    ],
)
def test_a_failed_fit_ends_with_a_message_and_no_file(
    blobs, monkeypatch, failure, exit_code, message
) -> None:
    def fit(*_: object) -> None:
        raise failure

    monkeypatch.setattr(pw.DensityPeaks, "fit", fit)
    result = run_cluster("in.csv", "-o", "out.csv")
    assert (result.exit_code, result.stderr) == (exit_code, message)
    assert list(Path().iterdir()) == [Path("in.csv")]


def test_the_estimators_warnings_become_notes(blobs: pd.DataFrame, monkeypatch: pytest.MonkeyPatch) -> None:
    real_fit = pw.DensityPeaks.fit

    def fit(model: pw.DensityPeaks, X: np.ndarray) -> pw.DensityPeaks:
        warnings.warn("take care", stacklevel=1)
        return real_fit(model, X)

    monkeypatch.setattr(pw.DensityPeaks, "fit", fit)
    assert summary_facts("in.csv")["Note"] == "take care"


@pytest.mark.skipif(not SHARED_SHAPES.is_dir(), reason="needs the shared data sets")
def test_a_published_set_is_clustered_well() -> None:
    facts = summary_facts(SHARED_SHAPES / "r15.csv", "--truth", "label", "-k", 15)
    assert float(facts["ARI"].split()[0]) > 0.95
