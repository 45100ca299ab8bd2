"""The decision graph, the trees, the curves and the silhouettes."""

from types import SimpleNamespace

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_samples

import peakwise as pw
from peakwise import plot
from peakwise.plot.palette import label_colors
from tests.plot.looking import blobs, color_drawn_at, texts_of

X, LABELS = blobs(600)


@pytest.fixture(scope="module")
def peaks():
    return pw.DensityPeaks().fit(X)


def branch_sizes(ax) -> list[int]:
    return [int(text.get_text().replace(",", "")) for text in ax.get_xticklabels()]


def rows_by_color(ax, n_clusters: int) -> list[int]:
    sizes = np.array(branch_sizes(ax))
    colors = ax.collections[0].get_colors()[: len(sizes), :3]
    return [sizes[(colors == color).all(axis=1)].sum() for color in label_colors(np.arange(n_clusters))]


def test_the_decision_graph_rings_the_centres(peaks) -> None:
    ax = plot.decision_graph(peaks)
    graph = np.column_stack([peaks.density_, peaks.delta_])
    for markers, rows in ((ax.collections[0], slice(None)), (ax.collections[-1], peaks.center_indices_)):
        assert_allclose(sorted(markers.get_offsets().tolist()), sorted(graph[rows].tolist()))


def test_a_logarithmic_decision_graph_has_its_rows_in_place() -> None:
    labels = np.arange(60_000) % 3
    density, delta = np.array([1.0, 10, 1000])[labels], np.array([0.01, 1, 0.1])[labels]
    delta[:4] = 1e6, np.inf, 1, 0
    model = SimpleNamespace(density_=density, delta_=delta, center_indices_=np.array([0, 2]))
    ax = plot.decision_graph(model, labels=labels)
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    for point, color in zip([(1, 0.01), (1000, 0.1)], label_colors(np.array([0, 2])), strict=True):
        assert_allclose(color_drawn_at(ax, point), color, atol=0.1)
    assert "1 row of no finite distance" in texts_of(ax)
    assert "1 row of zero distance" in texts_of(ax)


@pytest.mark.parametrize("method", ["ward", "single", "centroid"])
def test_a_dendrogram_has_scipys_branches_and_heights(method: str) -> None:
    matrix = hierarchy.linkage(X, method)
    ax = plot.tree(matrix, n_branches=12)
    expected = hierarchy.dendrogram(matrix, 12, "lastp", no_plot=True)
    sizes = [int(text[1:-1]) if "(" in text else 1 for text in expected["ivl"]]
    assert branch_sizes(ax) == [sizes[int(place)] for place in ax.get_xticks()]
    tops = np.array(ax.collections[0].get_segments())[:, -1, 1]
    assert_allclose(np.unique(tops), np.sort(matrix[-11:, 2]))
    assert "12 branches of a tree of 600 rows" in texts_of(ax)


def test_a_trees_colours_are_the_clusters_and_its_line_is_the_cut(peaks) -> None:
    for model in (peaks, pw.AgglomerativeClustering(3, linkage="single").fit(X)):
        ax = plot.tree(model)
        assert rows_by_color(ax, 3) == np.bincount(model.labels_).tolist()
        spans = np.array(ax.collections[0].get_segments())[:, :2, 1]
        level = ax.lines[0].get_ydata()[0]
        assert ((spans[:, 0] < level) & (level < spans[:, 1])).sum() == 3


def test_a_tree_takes_the_colours_of_a_cut(peaks) -> None:
    labels = peaks.cut(n_clusters=5)
    assert rows_by_color(plot.tree(peaks, labels=labels), 5) == np.bincount(labels).tolist()


def test_a_peak_below_the_least_size_is_no_branch_of_the_cut() -> None:
    rows = np.vstack([X, np.random.default_rng(0).normal(90, 0.5, (60, 2))])
    model = pw.DensityPeaks(min_cluster_size=100, noise=None).fit(rows)
    ax = plot.tree(model)
    assert rows_by_color(ax, model.n_clusters_) == np.bincount(model.labels_).tolist()


def test_a_bisecting_tree_counts_rows() -> None:
    model = pw.BisectingKMeans(4, random_state=0).fit(X)
    assert rows_by_color(plot.tree(model), 4) == np.bincount(model.labels_).tolist()


def test_an_infinite_merge_is_at_the_top() -> None:
    ax = plot.tree([[0, 1, 1, 2], [2, 3, np.inf, 3]])
    assert 1 < np.array(ax.collections[0].get_segments())[..., 1].max() < ax.get_ylim()[1]
    assert "1 merge of infinite height" in texts_of(ax)


def test_the_elbow_is_the_models_curve() -> None:
    model = pw.KMeans("auto", random_state=0).fit(X)
    for source in (model, model.inertia_curve_):
        curve, ring = plot.elbow(source).lines
        assert_array_equal(curve.get_ydata(), model.inertia_curve_)
        assert ring.get_xdata() == [3]


def test_an_elbow_is_fitted_from_rows(monkeypatch) -> None:
    curve, ring = plot.elbow(pw.KMeans(7), X=X).lines
    assert_allclose(curve.get_ydata()[0], X.var(axis=0).sum() * len(X))
    assert ring.get_xdata() == [7]
    monkeypatch.setattr("peakwise.plot.curves._MOST_FITTED_ROWS", 200)
    assert texts_of(plot.elbow(X)) == "3 clusters | New fits on a random 200 of 600 rows"


@pytest.mark.parametrize("eps", ["auto", 0.4])
def test_k_distances_match_the_definition(eps) -> None:
    model = pw.DBSCAN(eps, min_samples=7).fit(X)
    curve, level = plot.k_distance(model, X=None if eps == "auto" else X).lines
    assert_allclose(curve.get_ydata(), np.sort(np.sort(cdist(X, X))[:, 6]))
    assert level.get_ydata()[0] == model.eps_


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "precomputed"])
def test_silhouettes_are_scikit_learns_without_the_noise(metric: str) -> None:
    labels, rows = np.where(np.arange(600) < 50, -1, LABELS), cdist(X, X) if metric == "precomputed" else X
    expected = silhouette_samples(X[50:], labels[50:], metric=metric.replace("precomputed", "euclidean"))
    ax = plot.silhouette(rows, labels, metric=metric)
    for label, band in enumerate(ax.collections[0].get_paths()):
        assert_allclose(band.vertices[1:-2:2, 0], np.sort(expected[labels[50:] == label])[::-1], atol=1e-6)
    assert (ax.get_xlabel(), texts_of(ax)) == (f"silhouette (mean {expected.mean():.3f})", "Without noise")


def test_a_sampled_silhouette_says_what_it_lacks() -> None:
    labels = np.arange(600) // 2
    ax = plot.silhouette(100.0 * labels[:, None] + X / 100, labels, sample_size=400)
    assert ax.lines[0].get_xdata()[0] > 0.99
    assert "random 400 of 600 rows; without" in texts_of(ax)


@pytest.mark.parametrize("label", [-1, 0])
def test_one_cluster_has_no_silhouette(label: int) -> None:
    assert "needs two clusters" in texts_of(plot.silhouette(X, np.full(600, label)))


def draw_all(rows, model) -> list[str]:
    axes = Figure(dpi=30).subplots(2, 3).ravel()
    drawn = [
        plot.clusters(rows, model, axes[0]),
        plot.decision_graph(model, axes[1]),
        plot.tree(model, axes[2]),
        plot.elbow(rows, axes[3]),
        plot.k_distance(rows, axes[4]),
        plot.silhouette(rows, model, axes[5]),
    ]
    assert drawn == list(axes)
    axes[0].figure.draw_without_rendering()
    return list(map(texts_of, axes))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [np.ones((30, 3)), X[:, :1], X[:2], np.tile(X[:4], (50, 1))])
def test_degenerate_rows_are_drawn_and_no_setting_changes(rows) -> None:
    before = dict.copy(mpl.rcParams)
    assert draw_all(rows, pw.DensityPeaks().fit(rows))[0].startswith("0")
    assert dict.copy(mpl.rcParams) == before


def test_a_loaded_model_draws_the_same(peaks, tmp_path) -> None:
    peaks.save(tmp_path / "model.npz")
    assert draw_all(X, pw.load(tmp_path / "model.npz")) == draw_all(X, peaks)


def test_device_arrays_are_drawn(cupy, peaks) -> None:
    names = ("density_", "delta_", "center_indices_")
    model = SimpleNamespace(**{name: cupy.asarray(getattr(peaks, name)) for name in names})
    labels = cupy.asarray(peaks.labels_)
    assert texts_of(plot.decision_graph(model, labels=labels)) == texts_of(plot.decision_graph(peaks))
    assert texts_of(plot.clusters(cupy.asarray(X), labels)) == texts_of(plot.clusters(X, peaks))
    assert sum(branch_sizes(plot.tree(cupy.asarray(hierarchy.linkage(X))))) == 600


@pytest.mark.parametrize(
    ("function", "argument", "message"),
    [
        (plot.decision_graph, pw.KMeans(), "needs a fitted DensityPeaks"),
        (plot.tree, pw.DensityPeaks(), "needs a fitted hierarchy"),
        (plot.tree, X, "four columns"),
        (plot.tree, [[0, 3, 1, 2], [1, 2, 2, 3]], "no linkage matrix"),
        (plot.elbow, pw.KMeans(3), "pass the rows as X"),
        (plot.elbow, [3, np.nan], "finite numbers"),
        (plot.k_distance, pw.DBSCAN(), "pass the rows as X"),
    ],
)
def test_what_cannot_be_drawn_is_refused(function, argument, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        function(argument)


def test_pyplot_does_not_track_a_new_figure() -> None:
    assert pw.plot.clusters([[0, 0]], [0]).figure.canvas.manager is None
