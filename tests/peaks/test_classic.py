"""The published method: densities, parents, gamma centres and the halo."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score

from peakwise import DensityPeaks
from tests import oracles

LINE = np.array([0, 1, 2, 2, 10, 11, 12.5])[:, None]


def test_worked_example(device):
    model = DensityPeaks(2, density="cutoff", radius=1.6, centers="gamma", device=device).fit(LINE)

    assert_array_equal(model.density_, [1, 3, 2, 2, 1, 2, 1])
    assert_array_equal(model.delta_, [1, 9, 1, 0, 1, 9, 1.5])
    assert_array_equal(model.parent_, [1, -1, 1, 2, 5, 2, 5])
    assert_array_equal(model.labels_, [0, 0, 0, 0, 1, 1, 1])
    assert_array_equal(model.center_indices_, [1, 5])


@pytest.mark.parametrize(
    ("name", "n_clusters", "radius", "gaussian_ari", "halo_rows", "kth_ari", "knn_ari"),
    [
        ("aggregation", 7, 1.860108, 0.9978, 85, 1.000, 0.998),
        ("flame", 2, 0.930054, 0.3269, 158, 0.586, 1.000),
        ("jain", 2, 1.353699, 0.5146, 253, 0.515, 0.515),
        ("pathbased", 3, 1.540292, 0.4530, 64, 0.424, 0.377),
        ("spiral", 3, 1.744276, 1.0000, 0, 0.386, 1.000),
        ("r15", 15, 0.369416, 0.9928, 10, 0.993, 0.993),
        ("d31", 31, 1.431199, 0.9345, 2023, 0.935, 0.940),
        ("compound", 6, 1.250000, 0.5605, 253, 0.535, 0.536),
    ],
)
def test_reference_figures(name, n_clusters, radius, gaussian_ari, halo_rows, kth_ari, knn_ari):
    X, truth = oracles.load_labelled(name)

    def score(**options):
        return adjusted_rand_score(truth, DensityPeaks(n_clusters, centers="gamma", **options).fit_predict(X))

    model = DensityPeaks(n_clusters, density="gaussian", centers="gamma", halo=True).fit(X)

    assert model.radius_ == pytest.approx(radius, abs=1e-6)
    assert model.halo_.sum() == halo_rows
    assert score(density="gaussian") == pytest.approx(gaussian_ari, abs=1e-4)
    assert score(density="kth", n_neighbors=11) == pytest.approx(kth_ari, abs=1e-3)
    assert score(density="knn", n_neighbors=30) == pytest.approx(knn_ari, abs=1e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_columns", [2, 20])
@pytest.mark.parametrize("kind", oracles.KINDS)
@pytest.mark.parametrize("density", ["knn", "kth", "cutoff", "gaussian"])
def test_equals_the_dense_definition(device, density, kind, n_columns, dtype):
    X = oracles.make_points(kind, 240, n_columns, dtype)
    radius = oracles.fraction_radius(X)
    options = {"density": density, "n_neighbors": 7, "radius": "fraction", "centers": "gamma", "halo": True}

    model = DensityPeaks(5, device=device, **options).fit(X)

    assert model.radius_ == radius
    tolerance = 1e-4 if (density, dtype) == ("gaussian", np.float32) else 1e-12
    assert_allclose(model.density_, oracles.density(X, density, 7, radius), rtol=tolerance, atol=1e-30)
    # Later stages start from the checked densities, whose last bits decide near ties.
    delta, parent = oracles.parents(X, model.density_)
    assert_array_equal(model.parent_, parent)
    assert_array_equal(model.delta_, delta, strict=True)
    labels = oracles.gamma_labels(model.density_, delta, parent, 5)
    assert_array_equal(model.labels_, np.where(oracles.halo(X, model.density_, labels, radius), -1, labels))


def test_radius_of_many_blocks_of_repeated_rows():
    X = oracles.make_points("tied", 1500, 3)

    assert DensityPeaks(2, density="cutoff", centers="gamma").fit(X).radius_ == oracles.fraction_radius(X)


@pytest.mark.parametrize("repeats", [0, 600])
def test_sampled_radius_is_close_and_repeats(repeats):
    X = oracles.make_points("random", 4200, 2)
    X = np.vstack([X, np.repeat(X[:1], repeats, axis=0)])
    model = DensityPeaks(2, density="cutoff", centers="gamma")

    radius = model.fit(X).radius_

    assert (pdist(X) <= radius).mean() == pytest.approx(0.02, rel=0.03)
    assert model.fit(X).radius_ == radius
    assert model.set_params(random_state=1).fit(X).radius_ != radius


@pytest.mark.parametrize("density", ["cutoff", "gaussian"])
def test_mostly_copies_get_a_positive_radius(density):
    X = np.vstack([np.zeros((60, 2)), oracles.make_points("random", 40, 2)])

    mixed, copies = DensityPeaks(density=density).fit(X), DensityPeaks(density=density).fit(np.ones((100, 2)))

    assert mixed.radius_ == oracles.fraction_radius(X) > 0
    assert np.isfinite([mixed.density_, copies.density_]).all()
    assert copies.radius_ > 0
    assert_array_equal(copies.labels_, 0)


def test_parents_are_found_beyond_the_neighbor_lists(device):
    X = oracles.make_points("random", 200, 2)
    X[100:] += 1000

    model = DensityPeaks(2, n_neighbors=5, centers="gamma", device=device).fit(X)

    assert_array_equal(model.parent_, oracles.parents(X, model.density_)[1])
    assert adjusted_rand_score(np.repeat([0, 1], 100), model.labels_) == 1


@pytest.mark.parametrize(
    ("centers", "labels", "rows"),
    [([5, 1], [1, 1, 1, 1, 0, 0, 0], [5, 1]), ([3, 6], [2, 2, 0, 0, 0, 0, 1], [2, 6, 1])],
)
def test_given_centers_keep_their_order_and_the_densest_row_joins_them(device, centers, labels, rows):
    model = DensityPeaks(density="cutoff", radius=1.6, centers=centers, device=device).fit(LINE)

    assert_array_equal(model.labels_, labels)
    assert_array_equal(model.center_indices_, rows)


def test_cut_by_thresholds(device):
    model = DensityPeaks(1, density="cutoff", radius=1.6, centers="gamma", device=device).fit(LINE)

    assert_array_equal(model.cut(min_density=1, min_delta=2), [0, 0, 0, 0, 1, 1, 1])
    assert_array_equal(model.cut(min_delta=1.2), [0, 0, 0, 0, 1, 1, 2])
    with pytest.raises(ValueError, match=r"min_density=3 .* min_delta=2\..* 1 to 3, .* 1 to 9\."):
        model.cut(min_density=3, min_delta=2)
