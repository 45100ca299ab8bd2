import numpy as np
import pandas as pd
import pytest

from tests.blocks.helpers import blobs, frame_of, parquet_folder
from tests.cli.running import printed_facts, run_peakwise


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    X = blobs(30_000, 3)
    order = X[:, 0].argsort()  # so that chunks have different labels
    labels, kinds = np.where(X[:, 1] > 6, -1, (X[:, 0] + 20) // 4).astype(int), np.array(["a", "b", None])
    frame = frame_of(X).assign(kind=kinds[(X[:, 2] > 0) + 1 * (X[:, 2] > 5)], cluster=labels).iloc[order]
    parquet_folder(tmp_path / "parts", frame)
    np.save("rows.npy", X[order])
    np.save("labels.npy", labels[order])


@pytest.mark.parametrize(
    "arguments",
    [
        ["parts", "--truth", "kind", "--columns", "x0,x1"],
        ["rows.npy", "--labels", "labels.npy", "--noise", "drop"],
    ],
)
def test_scores_do_not_depend_on_the_budget(arguments):
    command = "score", *arguments, "--sample", 500

    assert printed_facts(*command, "--memory", "1MB") == printed_facts(*command)


def test_labels_of_another_length_are_refused():
    np.save("labels.npy", np.zeros(5))

    result = run_peakwise("score", "rows.npy", "--labels", "labels.npy", "--memory", "1MB")

    assert (result.exit_code, "needs 30,000 rows" in result.stderr) == (1, True)


def test_a_bad_size_is_a_usage_error():
    result = run_peakwise("score", "rows.npy", "--memory", "lots")

    assert (result.exit_code, "such as 500MB" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("source", "output", "read"),
    [("rows.npy", "out.npy", np.load), ("parts", "out.parquet", pd.read_parquet)],
)
def test_kmeans_writes_the_same_labels(source, output, read):
    command = (
        "cluster",
        source,
        "--method",
        "kmeans",
        "-k",
        4,
        "--max-iter",
        3,
        "--init",
        "forgy",
        "-o",
        output,
    )
    inertia, expected = printed_facts(*command)["Inertia"], pd.DataFrame(read(output))

    assert printed_facts(*command, "--memory", "1.4MB")["Inertia"] == inertia
    pd.testing.assert_frame_equal(pd.DataFrame(read(output)), expected)


def test_another_method_is_refused():
    result = run_peakwise("cluster", "parts", "--memory", "1MB")

    assert (result.exit_code, "Fit a sample" in result.stderr) == (1, True)
