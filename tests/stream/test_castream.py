import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage, stats
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

from peakwise import CAStream
from tests.stream.definitions import blobs, far_centers


def test_chunks_follow_the_definition_on_a_full_grid(device):
    centers, model = (
        far_centers(6, 5) / 2,
        CAStream(n_dimensions=3, support=0.004, regrid=False, device=device),
    )
    counts, total = np.zeros((10, 10, 10)), 0

    for chunk in range(8):
        X = blobs(centers + chunk * 0.7, 900, chunk)[0]
        if chunk == 0:
            lows, spans = X.min(axis=0), np.ptp(X, axis=0)
            entropies = [stats.entropy(np.histogram(column, 10)[0]) for column in X.T]
            columns = np.sort(np.argsort(entropies)[:3])
        cells = tuple(((X - lows) / spans * 10).clip(0, 9).astype(int).T[columns])
        counts, total = counts * 2**-0.125, total * 2**-0.125 + len(X)
        np.add.at(counts, cells, 1)
        counts[counts < 0.0004 * total] = 0
        components, n_components = ndimage.label(counts >= 0.004 * total)

        model.partial_fit(X)
        assert_array_equal(model.columns_, columns)
        assert model.n_clusters_ == n_components
        assert_array_equal(model.labels_ == -1, components[cells] == 0)
        assert adjusted_rand_score(components[cells], model.labels_) == 1
        assert_array_equal(model.predict(X), model.labels_)


def test_shapes_keep_their_numbers_from_chunk_to_chunk():
    X, truth = make_moons(12_000, noise=0.05, random_state=0)

    model = CAStream(n_bins=20).fit(X)

    assert model.n_clusters_ == 2
    assert adjusted_rand_score(truth, model.labels_) > 0.9


def test_appearing_and_vanishing_are_reported():
    centers, model = np.array([[0, 0], [40, 40], [0, 40]]), CAStream(decay=20)
    numbers = model.partial_fit(blobs(centers[:2], 900)[0]).predict(centers)

    model.partial_fit(blobs(centers[1:], 900)[0])

    assert (model.appeared_.tolist(), model.vanished_.tolist()) == ([2], [numbers[0]])
    assert_array_equal(model.predict(centers), [-1, numbers[1], 2])


def test_the_grid_follows_sorted_rows_that_begin_with_copies():
    centers = np.array([[0, 0, 0], [40, 0, 40], [0, 40, 20]])
    X, truth = blobs(centers, 6000)
    rows = np.vstack([np.zeros((1000, 3)), X[np.argsort(truth)]])

    model = CAStream(chunk_size=500).fit(rows)

    assert adjusted_rand_score(truth, model.predict(X)) > 0.95
    assert set(CAStream(chunk_size=500, regrid=False).fit(rows).labels_) == {0}


def test_a_grid_with_too_many_cells_is_refused():
    with pytest.raises(ValueError, match="Lower n_bins"):
        CAStream(n_dimensions=30).fit(np.eye(30))
