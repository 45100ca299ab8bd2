import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import peakwise as pw
from peakwise.cli.cluster import Method
from tests.cli.running import printed_facts, run_peakwise


def test_the_command_offers_the_librarys_methods():
    assert pw.methods() == {
        "density-peaks": pw.DensityPeaks,
        "kmeans": pw.KMeans,
        "dbscan": pw.DBSCAN,
        "agglomerative": pw.AgglomerativeClustering,
        "bisecting-kmeans": pw.BisectingKMeans,
    }
    assert set(Method) == set(pw.methods())


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ("", {"random_state": 0}),
        (
            "--seed 3 --init forgy --n-init 2 --max-iter 2",
            {"random_state": 3, "init": "forgy", "n_init": 2, "max_iter": 2},
        ),
        ("--metric cosine --init k-means++", {"random_state": 0, "metric": "cosine"}),
    ],
)
def test_kmeans_gives_the_librarys_labels(blobs, arguments, options):
    facts = printed_facts(*f"cluster in.csv -o out.csv --method kmeans -k 7 {arguments}".split())

    expected = pw.KMeans(7, **options).fit(blobs[["x", "y"]])
    assert_array_equal(pd.read_csv("out.csv")["cluster"], expected.labels_)
    assert facts["Inertia"] == f"{expected.inertia_:.6g}"


def test_kmeans_without_a_count_says_that_it_took_the_elbow(blobs):
    facts = printed_facts("cluster", "in.csv", "--method", "kmeans", "--max-clusters", 5)

    assert facts["Clusters"] == "2"
    assert "1 to 5 clusters" in facts["Elbow"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--method kmeans --halo", "kmeans does not take --halo"),
        ("--method kmeans --radius 2", "kmeans does not take --radius"),
        ("--n-init 3", "density-peaks does not take --n-init"),
        ("--method kmeans --metric manhattan", "euclidean or cosine"),
        ("--method kmean", "kmeans"),
    ],
)
def test_options_of_another_method_are_refused(blobs, arguments, message):
    result = run_peakwise("cluster", "in.csv", *arguments.split())

    assert result.exit_code == 2
    assert message in result.stderr
