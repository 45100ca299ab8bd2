import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist, pdist

import peakwise as pw
from peakwise import plot
from peakwise.plot.palette import NOISE_COLOR, label_colors
from tests.plot.looking import blobs, color_drawn_at, texts_of


@pytest.mark.parametrize("n_rows", [3_000, 90_000])
def test_each_cluster_is_drawn_in_its_place_and_colour(n_rows: int) -> None:
    centers = np.array([[0, 0], [10, 1], [2, 7]])
    labels = np.arange(n_rows) % 3 - 1
    X = centers[labels + 1] + np.random.default_rng(0).uniform(-0.1, 0.1, (n_rows, 2))
    ax = Figure().add_subplot()

    assert plot.clusters(X, labels, ax) is ax

    for center, color in zip(centers, label_colors(np.array([-1, 0, 1])), strict=True):
        assert_allclose(color_drawn_at(ax, center), color, atol=0.1)


@pytest.mark.parametrize("n_columns", [1, 2, 5])
def test_many_identical_rows_become_one_image(n_columns: int) -> None:
    ax = plot.clusters(np.ones((60_000, n_columns)), np.zeros(60_000, int))
    assert (len(ax.images), len(ax.collections)) == (1, 0)
    assert ax.images[0].get_array()[..., 3].max() == 1


def test_more_columns_are_projected_on_the_widest_directions() -> None:
    X = np.random.default_rng(0).normal(size=(500, 3)) * [0.01, 3, 10]
    drawn = plot.clusters(X, np.zeros(500, int)).collections[0].get_offsets()
    assert_allclose(drawn.std(axis=0), [10, 3], rtol=0.1)


def test_colours_differ_and_only_noise_is_grey() -> None:
    colors = label_colors(np.arange(-1, 200))
    assert tuple(colors[0]) == NOISE_COLOR
    assert len(np.unique(colors, axis=0)) == 201
    assert np.ptp(colors[1:], axis=1).min() > 0.2


@pytest.mark.parametrize(
    ("X", "labels", "message"),
    [
        ([[0, 0]], [0, 1], "one for each row"),
        ([[0, 0]], ["a"], "integers"),
        ([[0, np.nan]], [0], "NaN"),
        (np.zeros((0, 2)), [], "rows and columns"),
    ],
)
def test_bad_input_is_refused(X, labels, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        plot.clusters(X, labels)


def places_of(ax, labels) -> np.ndarray:
    """The mean place of each label's markers."""
    markers = ax.collections[0]
    colors, places = markers.get_facecolors()[:, :3], np.asarray(markers.get_offsets())
    return np.array([places[(colors == color).all(axis=1)].mean(axis=0) for color in label_colors(labels)])


@pytest.mark.parametrize("n_columns", [2, 5])
def test_a_far_outlier_does_not_squeeze_the_rest(n_columns: int) -> None:
    X, labels = blobs(600, n_columns)
    X[0], labels[0] = 1e12, -1
    ax = plot.clusters(X, labels)
    assert max(np.ptp(ax.get_xlim()), np.ptp(ax.get_ylim())) < 40
    assert pdist(places_of(ax, np.arange(3))).min() > 9
    assert "1 row beyond the edge" in texts_of(ax)


def test_a_small_cluster_beside_a_large_one_stays_in_the_frame() -> None:
    X = np.random.default_rng(0).normal(size=(3000, 2))
    X[:20] += 50
    assert plot.clusters(X, (X[:, 0] > 25).astype(int)).get_xlim()[1] > 50


def test_mixed_clusters_do_not_look_like_noise() -> None:
    rng = np.random.default_rng(0)
    labels = rng.integers(-1, 500, 200_000)
    ax = plot.clusters(rng.uniform(size=(len(labels), 2)), labels, Figure((1, 1), dpi=50).add_subplot())
    image = np.asarray(ax.images[0].get_array())[5:-5, 5:-5, :3]
    assert np.ptp(image, axis=2).min() > 0.2


def test_rows_with_gaps_are_left_out_and_counted() -> None:
    X, labels = blobs(90, 3)
    X[0, 0], X[1, 2] = np.nan, np.inf
    ax = plot.clusters(X, labels)
    assert len(ax.collections[0].get_offsets()) == 88
    assert "without 2 rows with NaN or infinity" in texts_of(ax)


@pytest.mark.parametrize("form", ["wide", "sparse", "far from 0", "precomputed"])
def test_projections_keep_the_clusters_apart(form: str) -> None:
    X, labels = blobs(150, 2000 if form == "wide" else 4)
    if form == "precomputed":
        model = pw.DBSCAN(metric="precomputed")
        X, model.labels_ = cdist(X, X), labels
    X = sparse.csr_matrix(X) if form == "sparse" else np.float32(X + 1e6) if form == "far from 0" else X
    ax = plot.clusters(X, model if form == "precomputed" else labels)
    gaps = pdist(places_of(ax, np.arange(3)))
    assert_allclose(gaps / gaps.max(), [0.707, 0.707, 1], atol=0.05)


def test_too_many_values_are_sampled_and_the_picture_says_so(monkeypatch) -> None:
    monkeypatch.setattr("peakwise.plot.projection._MOST_PROJECTED_VALUES", 2000)
    ax = plot.clusters(*blobs(900, 5))
    assert len(ax.collections[0].get_offsets()) == 100
    assert "random 100 of 900 rows" in texts_of(ax)


def test_a_frame_names_the_axes_in_plain_text() -> None:
    X, labels = blobs(60)
    ax = plot.clusters(pd.DataFrame({r"$\oops$": X[:, 0], "note": "a", "long" * 99: X[:, 1]}), labels)
    ax.figure.draw_without_rendering()
    assert ax.get_xlabel() == r"$\oops$"
    assert len(ax.get_ylabel()) < 50
    assert "ithout 1 column" in texts_of(ax)


def test_a_table_model_is_drawn_in_the_tables_units() -> None:
    X, _ = blobs(300)
    frame = pd.DataFrame({"name": "a", "age": 40 + X[:, 0], "income": 5e4 + 1e3 * X[:, 1]})
    model = pw.TableModel(scale="standard").fit(frame)
    ax = plot.clusters(frame, model)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("age", "income")
    expected = frame[["age", "income"]].groupby(model.labels_).mean().loc[0:]
    assert_allclose(places_of(ax, np.arange(3)), expected, rtol=1e-6)


def test_longitude_goes_across() -> None:
    model = pw.DBSCAN(metric="haversine", metric_params={"degrees": True})
    model.labels_ = np.array([0, 1])
    ax = plot.clusters([[48, 2], [52, 13]], model)
    assert_allclose(places_of(ax, model.labels_), [[2, 48], [13, 52]])
    assert ax.get_xlabel() == "longitude"
    at_date_line = plot.clusters([[-17, 179], [-16, -178]], model)
    assert_allclose(places_of(at_date_line, model.labels_), [[179, -17], [182, -16]])
