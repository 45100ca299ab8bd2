import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import peakwise as pw
from tests.cli.running import printed_facts, run_peakwise


def test_the_command_offers_the_librarys_methods():
    listed = printed_facts("methods")

    assert list(listed) == list(pw.methods())
    assert pw.methods()["kmeans"] is pw.KMeans
    assert all(text.endswith(".") for text in listed.values())


def test_a_methods_options_are_listed_from_its_parameters():
    listed = printed_facts("methods", "lgd")

    assert {"--n-clusters", "--n-neighbors", "--threshold"} < set(listed)
    assert listed["--n-neighbors"].endswith("Default: 10.")


@pytest.mark.parametrize(
    ("arguments", "model"),
    [
        ("--method lgd --threshold=0.6 -k 2 in.csv", lambda: pw.variants.LGD(2, threshold=0.6)),
        ("--method dpc-knn -k 5 --pca in.csv", lambda: pw.variants.DPCKNN(5, pca=True)),
        ("in.csv --method adpc-knn --no-merge", lambda: pw.variants.ADPCKNN(merge=False)),
        ("in.csv --method kmeans -k 9 --tol 0.5", lambda: pw.KMeans(9, tol=0.5, random_state=0)),
        (
            "in.csv --centers chebyshev --centers-params deviations=0.2",
            lambda: pw.DensityPeaks(centers="chebyshev", centers_params={"deviations": 0.2}),
        ),
        ("in.csv --noise 0.25", lambda: pw.DensityPeaks(noise=0.25)),
    ],
)
def test_any_parameter_is_an_option(blobs, arguments, model):
    printed_facts("cluster", *arguments.split(), "-o", "out.csv")

    assert_array_equal(pd.read_csv("out.csv")["cluster"], model().fit_predict(blobs[["x", "y"]]))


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
        ("--threshold 3", "--threshold"),
        ("--method lgd -k 2 --threshold", "requires an argument"),
        ("--method lgd -k 2 --threshold high", "threshold must be"),
        ("--method lgd", "Give -k."),
    ],
)
def test_options_of_another_method_are_refused(blobs, arguments, message):
    result = run_peakwise("cluster", "in.csv", *arguments.split())

    assert result.exit_code == 2
    assert message in result.stderr
