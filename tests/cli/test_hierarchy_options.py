import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import peakwise as pw
from tests.cli.running import printed_facts, run_peakwise


@pytest.mark.parametrize(
    ("arguments", "model", "fact"),
    [
        ("agglomerative -k 5", pw.AgglomerativeClustering(5), "Cut"),
        (
            "agglomerative --linkage average --distance-threshold 1.5",
            pw.AgglomerativeClustering(None, linkage="average", distance_threshold=1.5),
            "Cut",
        ),
        (
            "bisecting-kmeans -k 5 --seed 2 --bisecting-strategy largest-cluster",
            pw.BisectingKMeans(5, random_state=2, bisecting_strategy="largest_cluster"),
            "Inertia",
        ),
    ],
)
def test_the_command_gives_the_librarys_labels(blobs, arguments, model, fact):
    facts = printed_facts(*f"cluster in.csv -o out.csv --method {arguments}".split())

    assert_array_equal(pd.read_csv("out.csv")["cluster"], model.fit_predict(blobs[["x", "y"]]))
    assert facts["Clusters"] == str(model.n_clusters_)
    assert fact in facts


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--method agglomerative", "either -k or --distance-threshold"),
        ("--method agglomerative -k 2 --distance-threshold 1", "either -k or --distance-threshold"),
        ("--method agglomerative --distance-threshold nan", "at least 0"),
        ("--method agglomerative -k 2 --metric cosine", "needs --linkage single"),
        ("--method agglomerative -k 2 --linkage single --metric hellinger", "not take --metric hellinger"),
        ("--method bisecting-kmeans", "needs -k"),
        ("--method bisecting-kmeans -k 2 --metric manhattan", "euclidean or cosine"),
        ("--linkage ward", "density-peaks does not take --linkage"),
    ],
)
def test_options_that_do_not_go_together_are_refused(blobs, arguments, message):
    result = run_peakwise("cluster", "in.csv", *arguments.split())

    assert result.exit_code == 2
    assert message in result.stderr
