import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

from peakwise import HPStream
from tests.stream.definitions import blobs, far_centers, hpstream


def in_subspaces(n_rows):
    """Four clusters, each tight in 8 of 20 columns."""
    random = np.random.default_rng(0)
    is_tight = random.random((4, 20)).argsort(axis=1) < 8
    X, truth = blobs(far_centers(4, 20) * 3, n_rows)
    return np.where(is_tight[truth], X, random.uniform(-60, 60, X.shape)), truth, is_tight


@pytest.mark.parametrize(("n_columns", "n_dimensions", "k"), [(2, 2, 5), (6, 5, 7), (5, 4, 11)])
def test_the_walk_follows_its_definition(n_columns, n_dimensions, k):
    X = blobs(far_centers(5, n_columns), 700)[0] + np.linspace(0, 12, 700)[:, None] ** 2 / 9
    model = HPStream(k, n_dimensions=n_dimensions, rows_per_unit=100).partial_fit(X[:200])
    rows, clusters = (X - X[0]) / X[:200].std(axis=0), []
    for number in range(model.n_clusters_):
        members = np.flatnonzero(model.labels_ == number)
        sums = np.array([(rows[members] ** power).sum(axis=0) for power in range(3)])
        clusters.append({"number": number, "last": members[-1], "sums": sums})
    expected = list(hpstream(rows[200:], clusters, k, n_dimensions, 2**-0.005, now=200))

    labels = np.concatenate([model.partial_fit(chunk).labels_ for chunk in np.split(X[200:], [1, 90])])

    assert_array_equal(labels, expected)
    assert max(expected) >= k


def test_clusters_are_found_with_their_dimensions(device):
    X, truth, is_tight = in_subspaces(2600)

    model = HPStream(4, n_dimensions=8, device=device).fit(X)

    assert adjusted_rand_score(truth, model.labels_) == 1
    assert_array_equal(model.dimensions_[model.labels_], is_tight[truth])
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(model.predict(X[:2] + 500), [-1, -1])


@pytest.mark.parametrize("n_chunks", [1, 52])
@pytest.mark.parametrize("shift", [0, 1e8])
def test_the_corners_of_a_square_have_one_radius_wherever_it_lies(shift, n_chunks):
    model, corners = HPStream(1, decay=0), np.array([[0, 0], [2, 0], [0, 2], [2, 2]]) + shift

    for chunk in np.split(np.tile(corners, (13, 1)), n_chunks):
        model.partial_fit(chunk)

    assert_allclose(model.cluster_radii_, [np.sqrt(2)], rtol=1e-12)
    assert_allclose(model.cluster_centers_ - shift, [[1, 1]], atol=1e-7)
    assert_array_equal(model.cluster_weights_, [52])


def test_the_start_misses_none_of_many_clusters():
    X, truth = blobs(far_centers(60, 16) / 5, 1200)

    assert adjusted_rand_score(truth, HPStream(60).fit(X).labels_) == 1


def test_constant_columns_are_not_taken_for_tight_ones():
    X = in_subspaces(2600)[0]

    plain, padded = (
        HPStream(4, n_dimensions=8).fit(rows) for rows in (X, np.hstack([X, np.ones((2600, 9))]))
    )

    assert adjusted_rand_score(plain.labels_, padded.labels_) == 1
    assert not padded.dimensions_[:, 20:].any()


def test_dt_spreads_time_over_the_chunk():
    X, model = blobs(far_centers(1), 100)[0], HPStream(1, decay=1)

    model.partial_fit(X).partial_fit(X[:2], dt=2).partial_fit(X[:0], dt=1)

    assert_allclose(model.cluster_weights_, [(100 / 4 + 1 / 2 + 1) / 2])
