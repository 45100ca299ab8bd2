from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as theirs

from tests.cli.running import printed_facts, run_peakwise

X = np.array([0, 1, 2, 5, 6, 7, 8, 9, 14, 15.0])
CLUSTERS = np.array([0, 0, 0, 1, 1, 1, 1, 1, 2, 2])


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame({"x": X, "kind": list("aaaabbbccc"), "cluster": CLUSTERS})
    frame.to_csv("in.csv", index=False)
    return frame


def test_against_known_classes():
    assert printed_facts("score", "in.csv", "--truth", "kind") == {
        "Input": "in.csv: 10 rows",
        "Clusters": "3 in cluster",
        "ARI": "0.3525 against kind",
        "Rand": "0.7333",
        "FMI": "0.5401",
        "Pair F1": "0.5385",
        "AMI": "0.4226",
        "NMI": "0.5794",
        "MI, nats": "0.6138",
        "Entropy, bits": "0.6855",
        "Accuracy": "0.8000",
        "Class F": "0.8079",
        "Purity": "0.8000",
        "Mean purity": "0.8667",
    }


@pytest.mark.parametrize("options", [[], ["--truth", "kind", "--columns", "x"]])
def test_from_the_rows(options):
    facts = printed_facts("score", "in.csv", *options)

    assert (facts["Columns"], facts["Silhouette"]) == ("x (float64)", "0.7102")
    assert float(facts["Calinski-Harabasz"]) == pytest.approx(61.488, abs=1e-3)
    assert ("ARI" in facts) == bool(options)


def test_a_metric_and_a_sample_are_reported():
    facts = printed_facts("score", "in.csv", "--metric", "chebyshev", "--sample", 8)
    expected = theirs.silhouette_score(X[:, None], CLUSTERS, sample_size=8, random_state=0)

    assert facts["Silhouette"].startswith(f"{expected:.4f} among 8 random rows")
    assert (facts["Metric"], "Calinski-Harabasz" in facts) == ("chebyshev", False)


@pytest.mark.parametrize(
    ("noise", "rule", "as_if"),
    [
        ("cluster", "as one cluster", [9, 9]),
        ("singletons", "a cluster each", [8, 9]),
        ("drop", "not scored", []),
    ],
)
def test_noise(table, noise, rule, as_if):
    table.assign(found=[*CLUSTERS[:8], -1, -1]).to_parquet("in.parquet")
    labels = [*CLUSTERS[:8], *as_if]

    facts = printed_facts("score", "in.parquet", "--labels", "found", "--truth", "kind", "--noise", noise)

    assert facts["Clusters"] == "2 in found"
    assert facts["Noise"].startswith("2 rows (20.0%)")
    assert facts["Noise"].endswith(rule)
    assert facts["ARI"].startswith(f"{theirs.adjusted_rand_score(table.kind[: len(labels)], labels):.4f}")


def test_labels_as_text_in_the_latest_column_or_in_a_file(table):
    table.assign(cluster_2=table.kind).to_csv("twice.csv", index=False)
    np.save("labels.npy", CLUSTERS)
    np.save("points.npy", X)

    assert printed_facts("score", "twice.csv", "--truth", "kind")["ARI"].startswith("1.0000")
    assert printed_facts("score", "points.npy", "--labels", "labels.npy")["Silhouette"] == "0.7102"


def test_named_labels_are_not_measured_and_empty_last_rows_are_ignored(table):
    Path("named.csv").write_text(table.rename(columns={"cluster": "found"}).to_csv(index=False) + ",,\n")

    facts = printed_facts("score", "named.csv", "--labels", "found")

    assert (facts["Input"], facts["Silhouette"]) == ("named.csv: 10 rows", "0.7102")


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["bare.csv"], 2, "say where the labels are"),
        (["bare.csv", "--labels", "y"], 1, "row 2, column 'y': the label is missing"),
        (["in.csv", "--labels", "short.npy", "--truth", "kind"], 1, "3 labels, but in.csv has 10 rows"),
        (["in.csv", "--labels", "none.npy"], 2, "no file none.npy"),
        (["in.csv", "--noise", "singletons"], 2, "needs --truth"),
        (["in.csv", "--truth", "kind", "--metric", "cosine"], 2, "needs --columns"),
        (["in.csv", "--labels", "x", "--columns", "x"], 2, "holds the labels"),
    ],
)
def test_errors(arguments, code, message):
    Path("bare.csv").write_text("x,y\n1,0\n2,\n3,1\n")
    np.save("short.npy", [0, 1, 1])

    result = run_peakwise("score", *arguments)

    assert (result.exit_code, result.stdout) == (code, "")
    assert message in result.stderr.replace('"', "'")
