import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_score

import peakwise as pw
from peakwise.cli.facts import Fact, values_of
from tests.cli.running import printed_json, run_peakwise

MANUAL = Path(__file__).parents[2] / "docs/json.md"


def documented(command: str) -> dict:
    summary = printed_json(command)
    assert set(summary) <= set(re.findall(r"`(\w+)`", MANUAL.read_text()))
    return summary


def test_values_are_typed_and_lists_are_whole(blobs):
    summary = documented("cluster in.csv -k 30 --centers gamma --truth kind -o out.csv")

    labels = pd.read_csv("out.csv")["cluster"]
    assert summary["sizes"] == np.bincount(labels).tolist()
    assert summary["adjusted_rand"] == pytest.approx(adjusted_rand_score(blobs["kind"], labels), abs=1e-12)
    expected = {
        "input": "in.csv",
        "n_rows": 400,
        "columns": ["x", "y"],
        "left_out": [{"column": "kind", "reason": "the truth"}],
        "method": "density-peaks",
        "metric": "euclidean",
        "scale": "none",
        "n_clusters": 30,
        "n_noise": 0,
        "n_skipped": 0,
        "output": "out.csv",
        "notes": [],
    }
    assert {key: summary[key] for key in expected} == expected


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ("--method kmeans", "inertia_curve"),
        ("--method dbscan", "eps"),
        ("--method agglomerative -k 1", "next_merge"),
        ("--method three-way", "n_in_several"),
        ("--method kprototypes -k 2", "cost"),
        ("--method mgr -k 2", "splits"),
        ("--scale standard --summary clusters.csv --save model.npz --compact", "profiles"),
        ("--group-by kind", "groups"),
    ],
)
def test_each_job_has_its_keys(blobs, options, key):
    summary = documented(f"cluster in.csv {options}")

    assert key in summary
    assert sum(summary["sizes"]) + summary["n_noise"] == summary["n_rows"]


def test_the_other_commands(blobs):
    printed_json("cluster in.csv -o out.csv --save model.npz")
    expected = silhouette_score(blobs[["x", "y"]], pd.read_csv("out.csv")["cluster"])

    fitted, failed = documented("compare in.csv --methods density-peaks,lgd")["methods"]

    assert (fitted["silhouette"], fitted["error"]) == (pytest.approx(expected), None)
    assert "-k" in failed["error"]
    assert documented("score out.csv")["silhouette"] == pytest.approx(expected)
    assert documented("cut model.npz -k 1")["sizes"] == [400]
    assert documented("predict model.npz in.csv")["n_rows"] == 400
    assert documented("stream in.csv -k 2 -o streamed.csv")["n_clusters"] == 2
    assert documented("info")["version"] == pw.__version__
    assert [each["method"] for each in documented("methods")["methods"]] == list(pw.methods())
    assert {each["option"]: each["default"] for each in documented("methods lgd")["options"]}[
        "--n-neighbors"
    ] == 10


def test_what_json_lacks_is_null():
    facts = [Fact("A", None, sizes=np.array([1.0, np.nan])), Fact("B", None, sizes=[np.float32("inf")])]

    assert values_of(facts) == {"sizes": [1.0, None, None]}


@pytest.mark.parametrize("command", ["cluster in.csv -k 2", "cut model.npz in.csv -k 2"])
def test_rows_on_standard_output_move_the_summary_to_standard_error(blobs, command):
    printed_json("cluster in.csv -k 2 --save model.npz -o out.csv")

    result = run_peakwise(*command.split(), "-o", "-", "--json")

    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(result.stdout)), pd.read_csv("out.csv"))
    assert json.loads(result.stderr)["sizes"] == [200, 200]


def test_a_table_on_standard_input(blobs):
    assert printed_json("cluster - --truth kind", text=blobs.to_csv(index=False))["adjusted_rand"] == 1
