import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import metrics

import peakwise as pw
from tests.plot.looking import blobs
from tests.report.reading import Page

pytestmark = pytest.mark.usefixtures("quick_pictures")

X, LABELS = blobs(300)
PEAKS = ["Clusters", "Decision graph", "Peak tree", "Silhouette"]


@pytest.fixture
def page_of(tmp_path):
    def write(model, rows, **options):
        pw.write_report(model, rows, tmp_path / "page.html", **options)
        return Page(tmp_path / "page.html")

    return write


def labelled(labels, **params):
    model = pw.DBSCAN(**params)
    model.labels_, model.k_distances_ = labels, None
    return model


@pytest.mark.parametrize(
    ("model", "pictures"),
    [
        (pw.DensityPeaks(), PEAKS),
        (pw.DensityPeaks(noise=0.1, min_cluster_size=50), PEAKS),
        (pw.DensityPeaks(3, centers="gamma"), ["Clusters", "Decision graph", "Silhouette"]),
        (pw.TableModel(scale="standard"), PEAKS),
        (pw.variants.DPCKNN(3), ["Clusters", "Decision graph", "Silhouette"]),
        (pw.AgglomerativeClustering(3, linkage="single"), ["Clusters", "Dendrogram", "Silhouette"]),
        (pw.BisectingKMeans(3), ["Clusters", "Dendrogram", "Silhouette"]),
        (pw.KMeans(3), ["Clusters", "Elbow", "Silhouette"]),
        (pw.DBSCAN(0.8), ["Clusters", "k-distance", "Silhouette"]),
    ],
)
def test_pictures_suit_the_method_and_the_slider_has_its_cuts(page_of, model, pictures) -> None:
    page = page_of(model.fit(X), X)
    assert page.pictures == pictures
    assert len(page.sliders) == hasattr(model, "cut")
    if page.sliders:
        rows, cuts = page.cuts()
        assert {1, 2, 3} <= set(cuts)
        for count, labels in cuts.items():
            assert_array_equal(labels, model.cut(n_clusters=count)[rows])


def test_scores_are_scikit_learns(page_of) -> None:
    model, truth = pw.DensityPeaks(4, noise=0.1).fit(X), np.array(["a", "b", "c"])[LABELS]
    scores, kept = page_of(model, X, truth=truth).scores, model.labels_ >= 0
    expected = {
        "Silhouette": metrics.silhouette_score(X[kept], model.labels_[kept]),
        "Calinski-Harabasz": metrics.calinski_harabasz_score(X[kept], model.labels_[kept]),
        "Adjusted Rand index": metrics.adjusted_rand_score(truth, model.labels_),
        "Adjusted mutual information": metrics.adjusted_mutual_info_score(truth, model.labels_),
    }
    assert_allclose([float(scores[name].replace(",", "")) for name in expected], [*expected.values()], 2e-3)


def test_profiles_have_weighted_means_and_commonest_values(page_of) -> None:
    frame = pd.DataFrame({"x": X[:, 0], "y": X[:, 1], "kind": np.array(["a", "b", "c"])[LABELS]})
    weights = np.where(X[:, 0] % 12 > 6, 9.0, 1.0)
    model = pw.DensityPeaks().fit(frame[["x", "y"]])
    page = page_of(model, frame, sample_weight=weights)
    assert page.table[0] == ["Cluster", "Rows", "Share", "x", "y", "kind"]
    for label, size, _, x, y, kind in page.table[1:]:
        members = model.labels_ == int(label)
        assert (int(size), kind[0]) == (members.sum(), frame["kind"][members].mode()[0])
        assert_allclose([float(x), float(y)], np.average(X[members], 0, weights[members]), atol=0.051)
    assert "more kind = b (100% against" in page.text


def test_categories_are_compared_by_their_mismatches(page_of) -> None:
    rng = np.random.default_rng(0)
    codes = np.where(rng.random((300, 6)) < 0.8, LABELS[:, None], rng.integers(0, 3, (300, 6)))
    model = pw.KModes(3, random_state=0).fit(codes)
    page = page_of(model, codes)
    expected = metrics.silhouette_score(codes, model.labels_, metric="hamming")
    assert page.pictures == ["Clusters", "Silhouette"]
    assert page.scores == {"Silhouette": f"{expected:.3f}"}
    assert sorted(row[3][0] for row in page.table[1:]) == ["0", "1", "2"]


def test_mixed_columns_are_compared_as_k_prototypes_does(page_of) -> None:
    frame = pd.DataFrame({"x": 100 * X[:, 0], "kind": np.array(["a", "b"])[np.arange(300) % 2], "y": X[:, 1]})
    model = pw.KPrototypes(3, gamma=0.4, standardize=True, random_state=0).fit(frame)
    points = np.column_stack([X / X.std(axis=0), (frame["kind"] == "a") * 0.4**0.5])
    assert page_of(model, frame).scores == {
        "Silhouette": f"{metrics.silhouette_score(points, model.labels_):.3f}"
    }


def test_a_variant_is_scored_on_the_columns_as_it_scaled_them(page_of) -> None:
    model = pw.variants.DPCKNN(3, scale=True).fit(rows := X * [1, 100])
    expected = metrics.silhouette_score(X / np.ptp(X, axis=0), model.labels_)
    assert page_of(model, rows).scores["Silhouette"] == f"{expected:.3f}"


def test_precomputed_distances_are_drawn_but_not_profiled(page_of) -> None:
    page = page_of(labelled(LABELS, metric="precomputed"), cdist(X, X))
    assert page.scores == {"Silhouette": f"{metrics.silhouette_score(X, LABELS):.3f}"}
    assert page.table[0] == ["Cluster", "Rows", "Share"]


def test_neighbour_lists_give_the_pictures_that_need_no_rows(page_of) -> None:
    lists = pw.knn_graph(X, 24)
    assert page_of(pw.DensityPeaks(metric="precomputed").fit(lists), lists).pictures == PEAKS[1:3]


def test_a_cluster_on_the_date_line_is_profiled_there(page_of) -> None:
    places = np.column_stack([X[:, 1], (X[:, 0] + 360) % 360 - 180])
    model = pw.DensityPeaks(metric="haversine", metric_params={"degrees": True}).fit(places)
    longitudes = sorted(float(row[4]) % 360 for row in page_of(model, places).table[1:])
    assert_allclose(longitudes, [180, 180, 192], atol=0.7)


def test_many_clusters_and_columns_are_bounded(page_of, monkeypatch) -> None:
    monkeypatch.setattr("peakwise.report.profiles._MOST_VALUES", 1)
    labels = np.arange(6000) % 1000
    rows = np.random.default_rng(0).normal(size=(6000, 30))
    rows[:, 17] += labels
    page = page_of(labelled(labels), rows)
    assert np.shape(page.table) == (201, 16)
    assert page.table[0][3] == "x17"
    for remark in ("estimated from", "12 of 30 columns", "largest 200 of 1,000 clusters"):
        assert remark in page.text


@pytest.mark.parametrize("label", [-1, 0])
def test_fewer_than_two_clusters_have_no_scores(page_of, label: int) -> None:
    page = page_of(labelled(np.full(300, label)), X, truth=np.full(300, -1))
    assert page.scores == {"Silhouette": "none", "Adjusted Rand index": "none"}


def test_a_failure_leaves_the_old_page(tmp_path) -> None:
    (path := tmp_path / "page.html").write_text("old")
    with pytest.raises(ValueError, match="one for each row"):
        pw.write_report(labelled(LABELS), X[1:], path)
    assert (path.read_text(), [*tmp_path.iterdir()]) == ("old", [path])


def test_a_persons_name_is_not_on_the_page_and_no_value_reverses_it(page_of) -> None:
    frame = pd.DataFrame(X, columns=["x", "y"])
    names, kinds = [f"Person {row}" for row in range(len(X))], np.array(["a\u202e", "b", "c"])[LABELS]
    page = page_of(pw.KMeans(3, random_state=0).fit(frame), frame.assign(name=names, kind=kinds))
    assert page.table[0][3:] == ["x", "y", "kind"]
    assert "Person" not in page.source
    assert sorted(row[-1] for row in page.table[1:]) == ["a (100%)", "b (100%)", "c (100%)"]
