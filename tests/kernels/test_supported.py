"""The operations that other programs may call."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from peakwise_kernels import SearchIndex, distance_matrix, nearest_centers

GRID = np.random.default_rng(0).integers(0, 25, (200, 2))  # with duplicates and ties
ROWS = np.float32([[0, 0], [1, 0], [5, 5]])


@pytest.mark.parametrize(
    ("metric", "route"), [("euclidean", "auto"), ("euclidean", "tiles"), ("manhattan", "kdtree")]
)
def test_searches_follow_their_definitions(device, metric, route):
    index = SearchIndex(GRID + 2**20, metric=metric, route=route, device=device)
    distances = cdist(GRID, GRID, metric.replace("manhattan", "cityblock"))
    nearest = np.argsort(distances + np.diag(np.full(len(GRID), np.inf)), kind="stable")[:, :7]
    groups = connected_components(distances <= 2)[1]

    assert_array_equal(index.neighbors(7), (np.take_along_axis(distances, nearest, 1), nearest))
    assert_array_equal(
        index.query(GRID[:9] + 2**20, 7).indices, np.argsort(distances[:9], kind="stable")[:, :7]
    )
    for radius in (0, 2, 1e308):
        assert_array_equal(index.count_within(radius), (distances <= radius).sum(axis=1))
    assert_array_equal(index.components(2), (groups[:, None] == groups).argmax(axis=1))
    assert_array_equal(distance_matrix(GRID, metric=metric, device=device), distances)
    assert_array_equal(nearest_centers(GRID, GRID[:9], device=device), cdist(GRID, GRID[:9]).argmin(axis=1))


def test_device_arrays_in_give_device_arrays_out(cupy):
    rows = cupy.asarray(ROWS)
    index = SearchIndex(rows)

    assert index.device == "cuda:0"
    assert index.neighbors(1).indices.get().tolist() == [[1], [0], [1]]
    assert index.query(ROWS, 1).indices.tolist() == [[0], [1], [2]]
    assert index.components(1).get().tolist() == [0, 0, 2]
    assert nearest_centers(rows, rows[1:]).get().tolist() == [0, 0, 1]
    assert distance_matrix(rows, ROWS[:1]).get()[1].tolist() == [1]


def test_any_layout_gives_the_same_answer():
    X = GRID.astype(np.float64)
    shifted = np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)  # read-only and unaligned

    for same in (np.asfortranarray(X), np.repeat(X, 2, axis=0)[::2], X.astype(">f8"), shifted, X.tolist()):
        assert_array_equal(distance_matrix(same), cdist(X, X))


def test_the_index_keeps_its_own_rows_and_may_have_just_one():
    index = SearchIndex(rows := ROWS[:1].copy())
    rows[:] = np.nan

    assert index.query([[3, 4]], 1).distances.tolist() == [[5]]
    assert (index.count_within(1).tolist(), index.components(1).tolist()) == ([1], [0])


def test_float32_is_widened_when_the_other_side_or_its_distances_need_it():
    assert distance_matrix(ROWS[:1], [[0.1, 0]]).tolist() == [[0.1]]
    assert distance_matrix(ROWS * 2.0**100)[0, 1] == 2.0**100
    assert nearest_centers(ROWS[1:2], [[1 + 2e-12, 0], [1 + 1e-12, 0]]).tolist() == [1]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1.0, 2.0], "must be 2D"),
        (np.zeros((0, 2)), "at least one row"),
        ([[0, np.nan]], "NaN at row 0, column 1"),
        ([[np.inf, 0]], "infinity"),
        ([[1e200, 0]], "would overflow"),
        ([[1j, 0]], "real numbers"),
        ([["a", "b"]], "real numbers"),
        ({"x": 1}, "real numbers"),
        (sparse.eye_array(2), "dense array"),
        (np.ma.masked_equal(ROWS, 5), "masked values"),
    ],
)
def test_bad_rows_are_refused_everywhere(values, message):
    for use in (
        SearchIndex,
        distance_matrix,
        lambda bad: SearchIndex(ROWS).query(bad, 1),
        lambda bad: distance_matrix(ROWS, bad),
        lambda bad: nearest_centers(bad, ROWS),
        lambda bad: nearest_centers(ROWS, bad),
    ):
        with pytest.raises((ValueError, TypeError), match=message):
            use(values)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda index: index.neighbors(3), "from 1 to 2, not 3"),
        (lambda index: index.neighbors(1.0), "whole number"),
        (lambda index: index.query(ROWS, 0), "from 1 to 3, not 0"),
        (lambda index: index.query([[0, 0, 0]], 1), "points has 3 columns, but X has 2"),
        (lambda index: index.query([[0.1, 0]], 1), "do not fit this float32 index"),
        (lambda index: index.query(ROWS * 2.0**100, 1), "do not fit this float32 index"),
        (lambda index: index.count_within(np.nan), "radius must be"),
        (lambda index: index.components(-1), "radius must be"),
        (lambda index: nearest_centers(ROWS, [[0]]), "centers has 1 columns"),
        (lambda index: SearchIndex(ROWS, metric="cosine"), "metric must be one of"),
        (lambda index: SearchIndex(ROWS, route="approximate"), "route must be one of"),
        (lambda index: SearchIndex(ROWS, n_jobs=0), "n_jobs must be"),
        (lambda index: SearchIndex(ROWS, progress=True), "progress must be"),
        (lambda index: distance_matrix(ROWS, device="tpu"), "device must be"),
    ],
)
def test_bad_options_are_refused(use, message):
    with pytest.raises(ValueError, match=message):
        use(SearchIndex(ROWS))


def test_a_result_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match="Pass X in blocks"):
        distance_matrix(np.ones((5_000_000, 1), np.float32), device="cpu")
