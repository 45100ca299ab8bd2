import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from peakwise import knn_graph, pairwise_distances
from tests import oracles
from tests.metric_cases import CASES, EARTH, Case

IN_KILOMETRES = {"metric": "haversine", "metric_params": {"degrees": True, "sphere_radius": EARTH}}


@pytest.mark.parametrize("case", [Case("euclidean", np.float32), *CASES], ids=str)
def test_matrices_equal_the_definition(device, case):
    X, Y = case.rows(301), case.rows(19, seed=1)
    X[-1] = X[0]
    before = X.copy()

    square, oblong = (pairwise_distances(X, other, device=device, **case.options) for other in (None, Y))

    assert_allclose(square, case.distances(X), rtol=case.rtol)
    assert_allclose(oblong, case.distances(X, Y), rtol=case.rtol)
    assert_array_equal(square, square.T)
    assert (square.dtype, square.flags.c_contiguous, oblong.flags.c_contiguous) == (case.dtype, True, True)
    assert_array_equal(X, before)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_graphs_equal_the_definition(device, case):
    X = case.rows(200)
    expected = case.distances(X)
    np.fill_diagonal(expected, np.inf)

    distances, indices = knn_graph(X, 7, device=device, **case.options)

    assert_allclose(distances, np.sort(expected)[:, :7], rtol=case.rtol)
    assert_allclose(np.take_along_axis(expected, indices, axis=1), distances, rtol=case.rtol)


@pytest.mark.parametrize("metric", ["cosine", "manhattan"])
def test_graphs_of_wide_rows(device, metric):
    X = oracles.make_points("random", 300, 70, np.float32)
    expected = np.sort(Case(metric, np.float32).distances(X))[:, 1:6]

    assert_allclose(knn_graph(X, 5, metric=metric, device=device).distances, expected, rtol=1e-5)


def test_a_matrix_of_many_blocks_is_exact_on_any_number_of_threads():
    X = oracles.make_points("far", 2100, 3, np.float32)
    expected = np.sqrt(oracles.squared_distances(X))

    assert_array_equal(pairwise_distances(X, n_jobs=3), expected)
    assert_array_equal(pairwise_distances(X[:700], X, n_jobs=1), expected[:700])
    assert_array_equal(pairwise_distances(X, X[:3], n_jobs=2), expected[:, :3])


def test_cosine_of_a_wide_row_with_its_copy_its_triple_and_its_opposite(device):
    row = oracles.make_points("random", 1, 768, np.float32)

    X = np.vstack([row, row, 3 * row, -row])
    distances = pairwise_distances(X, metric="cosine", device=device)

    assert distances[0, 1] == 0
    assert 0 <= distances[0, 2] < 1e-13
    assert 2 - 1e-5 < distances[0, 3] <= 2
    graph = knn_graph(X[:3], 2, metric="cosine", device=device)
    assert_array_equal(knn_graph(graph, 2, metric="precomputed", device=device), graph)
    assert_array_equal(knn_graph(distances[:3, :3], 2, metric="precomputed", device=device), graph)


def test_cosine_of_rows_too_small_to_square():
    X = np.array([[1e-30, 0], [0, 1e-40], [5, 0]], np.float32)

    assert_array_equal(pairwise_distances(X, metric="cosine")[0], [0, 1, 0])


def test_haversine_at_antipodes_poles_and_the_date_line(device):
    X = [[12, 40], [0, 179.9999], [90, 10], [5, 180]]
    Y = [[-12, -140], [0, -179.9999], [90, -77], [5, -180]]

    distances = pairwise_distances(X, Y, device=device, **IN_KILOMETRES).diagonal()

    assert_allclose(distances, [np.pi * EARTH, np.radians(0.0002) * EARTH, 0, 0], rtol=1e-7)


def test_haversine_takes_radians_and_widens_float32():
    X = np.array([[np.pi / 2, 0], [0, 1], [0, 1.5]], np.float32)

    assert_allclose(
        pairwise_distances(X, metric="haversine")[1], [np.pi / 2, 0, 0.5], rtol=1e-15, strict=True
    )


def test_periods_go_by_column(device):
    def distance(a, b, periods):
        X = np.array([a, b], np.float32)
        return pairwise_distances(X, metric="periodic", metric_params={"periods": periods}, device=device)[
            0, 1
        ]

    assert distance([179], [-179], [360]) == 2
    assert distance([179, 179], [-179, -179], [None, 360]) == np.float32(np.hypot(358, 2))
    assert distance([180, 3603], [-180, -4], 360) == 7
    assert distance([-1e-6], [1e-6], 360) == np.float32(2e-6)


@pytest.mark.parametrize("Y", [None, oracles.make_points("random", 20, 3, seed=1)], ids=["alone", "with Y"])
def test_mahalanobis_by_default_takes_the_covariance_of_all_rows(device, Y):
    X = oracles.make_points("random", 90, 3) @ [[1, 2, 0], [0, 1, 3], [0, 0, 1]]
    expected = cdist(
        X, X if Y is None else Y, "mahalanobis", VI=np.linalg.inv(np.cov(X.T)) if Y is None else None
    )

    def in_odd_units(rows):
        return None if rows is None else (rows + 100) * [1e-9, 1, 1e9]

    found = pairwise_distances(in_odd_units(X), in_odd_units(Y), metric="mahalanobis", device=device)

    assert_allclose(found, expected, rtol=1e-9)


def test_mahalanobis_takes_a_singular_vi():
    found = pairwise_distances([[0, 0], [3, 4]], metric="mahalanobis", metric_params={"VI": np.ones((2, 2))})

    assert found[0, 1] == pytest.approx(7)


def test_other_names_and_mixed_types():
    found = pairwise_distances(np.zeros((1, 2), np.float32), [[3, 4.000000001]], metric="l2")

    assert_allclose(found, [[np.hypot(3, 4.000000001)]], rtol=1e-15)
    assert pairwise_distances(np.eye(2, dtype=np.float32), metric="cityblock")[0, 1] == 2


@pytest.mark.parametrize(
    ("X", "metric", "params", "message"),
    [
        ([[48.1, 11.6]], "haversine", None, "latitude of 48.1 .* radians. For degrees, pass"),
        ([[1, 11.6]], "haversine", None, "longitude of 11.6"),
        ([[139.7, 35.7]], "haversine", {"degrees": True}, "latitude and then longitude, in degrees"),
        ([[0, 0, 0]], "haversine", None, "2 columns"),
        ([[0, 0]], "haversine", {"sphere_radius": 0}, "sphere_radius must be"),
        ([[0, 0]], "haversine", {"degrees": "no"}, "True or False"),
        ([[1, 0], [0, 0]], "cosine", None, "index 1 is all zeros"),
        ([[1, 0]], "periodic", None, "needs a period for each column"),
        ([[1, 0]], "periodic", {"periods": [1, 2, 3]}, "3 periods, but X has 2"),
        ([[1, 0]], "periodic", {"periods": [1, 0]}, "above 0, not 0"),
        ([[1, 0]], "periodic", {"periods": [1, np.nan]}, "above 0, not nan"),
        ([[1, 0]], "periodic", {"periods": 1e-30}, "too short"),
        ([[0.1, 1], [0.1, 2], [0.1, 4]], "mahalanobis", None, "no inverse"),
        ([[1, 3], [2, 6], [4, 12]], "mahalanobis", None, "no inverse"),
        ([[1, 0]], "mahalanobis", {"VI": np.eye(3)}, "X has 2 columns"),
        ([[1, 0]], "mahalanobis", {"VI": [[1, 2], [2, 1]]}, "semi-definite"),
        ([[1e100], [0]], "mahalanobis", {"VI": [[1e200]]}, "overflow"),
        ([[1, 0]], "euclidean", {"p": 3}, r"must be None, not \['p'\]"),
        ([[1, 0]], "hamming", None, "metric must be one of"),
        ([[1, np.nan]], "manhattan", None, "NaN at row 0, column 1"),
    ],
)
def test_bad_input(X, metric, params, message):
    with pytest.raises(ValueError, match=message):
        pairwise_distances(X, metric=metric, metric_params=params)


def test_tables_of_different_widths():
    with pytest.raises(ValueError, match="X has 2 columns, but Y has 3"):
        pairwise_distances(np.eye(2), np.eye(3))


def test_a_matrix_that_cannot_fit_is_refused_up_front():
    with pytest.raises(MemoryError, match=r"8,000\.0 GB .* knn_graph"):
        pairwise_distances(np.zeros((1_000_000, 1)))
