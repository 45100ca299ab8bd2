"""Noise, and the bound on a cluster's extent."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import haversine_distances

from bench.suite.data import mixture
from bench.suite.jobs import hotspots, spots_in_many_columns
from bench.suite.shapes import SHAPES, shape
from peakwise import DensityPeaks

ON_EARTH = {"metric": "haversine", "metric_params": {"degrees": True, "sphere_radius": 6371.0088}}


@pytest.mark.parametrize(("n_rows", "n_spots"), [(1000, 4), (5000, 12), (40_000, 60)])
def test_a_background_is_noise_and_the_spots_stay_whole(n_rows, n_spots):
    X, truth = hotspots(n_rows, n_spots)

    model = DensityPeaks(**ON_EARTH).fit(X)

    assert (model.labels_[truth < 0] == -1).mean() >= 0.85
    assert adjusted_rand_score(truth[truth >= 0], model.labels_[truth >= 0]) > 0.9
    assert model.noise_share_ == (model.labels_ == -1).mean()


def test_a_background_that_thins_towards_the_edge_of_town_is_noise():
    random = np.random.default_rng(0)
    spots = random.uniform(-8, 8, (6, 2)).repeat(600, axis=0) + random.normal(0, 0.1, (3600, 2))

    labels = DensityPeaks().fit_predict(np.vstack([spots, random.normal(0, 6, (1200, 2))]))

    assert (labels[3600:] == -1).mean() > 0.9
    assert (labels[:3600] == -1).mean() < 0.01


def test_a_background_is_noise_where_rounding_leaves_the_spots_few_cells():
    X, truth = hotspots(150_000, 6)

    labels = DensityPeaks(**ON_EARTH).fit_predict(X.round(3))

    assert (labels[truth < 0] == -1).mean() > 0.9
    assert adjusted_rand_score(truth[truth >= 0], labels[truth >= 0]) > 0.98


def test_a_stretch_of_background_is_no_cluster_unless_a_count_asks_for_it():
    X, truth = spots_in_many_columns()

    model = DensityPeaks().fit(X)

    assert model.n_clusters_ == len(model.center_indices_) == len(model.significance_) == 5
    assert adjusted_rand_score(truth, model.labels_) > 0.999
    assert_array_equal(model.cut(), model.labels_)
    assert_array_equal(np.unique(model.cut(within=0)), np.arange(-1, 6))
    assert (model.cut(6)[truth < 0] == 5).mean() > 0.5


def test_a_background_in_one_corner_does_not_make_noise_of_other_clusters():
    random = np.random.default_rng(0)
    corner = np.vstack([random.uniform(-1, 1, (400, 2)), random.normal(0, 0.02, (400, 2))])
    others = random.normal(0, 0.7, (12_000, 2)) + 10 * (1 + np.arange(12_000)[:, None] % 3)

    assert (DensityPeaks().fit_predict(np.vstack([others, corner]))[:12_000] == -1).mean() < 0.01


def test_clusters_with_cores_of_their_own_share_no_background():
    random, clusters = np.random.default_rng(0), np.arange(4000) % 4
    deviations = np.where(random.random(4000) < 0.4 + 0.1 * clusters, 0.1, 1)

    X = random.normal(size=(4000, 2)) * deviations[:, None] + 10 * clusters[:, None]

    assert DensityPeaks().fit(X).noise_share_ < 0.01


def test_every_device_finds_the_same_noise(device):
    X = hotspots(800, 3)[0]

    labels = DensityPeaks(device=device).fit_predict(X)

    assert_array_equal(labels, DensityPeaks(device="cpu", n_jobs=1).fit_predict(X))
    assert 150 < (labels == -1).sum() < 250


def test_noise_only_takes_labels_away_and_cuts_keep_it():
    X = hotspots(3000, 5)[0]
    thinned, whole = DensityPeaks().fit(X), DensityPeaks(noise=None).fit(X)
    is_noise = thinned.labels_ == -1

    assert whole.labels_.min() == 0
    assert_array_equal(thinned.labels_[~is_noise], whole.labels_[~is_noise])
    assert_array_equal(thinned.cut(), thinned.labels_)
    assert ((thinned.cut(2) == -1) == is_noise).mean() > 0.99


@pytest.mark.parametrize("name", [name for name in SHAPES if name not in ("30% background", "far outliers")])
def test_the_tails_of_clean_clusters_stay_labelled(name):
    assert DensityPeaks().fit(shape(name, 3000)[0]).noise_share_ <= 0.001


@pytest.mark.parametrize("n_columns", [1, 2, 5])
def test_a_dense_core_or_a_repeated_row_does_not_make_its_cluster_background(n_columns):
    random = np.random.default_rng(0)
    cored = random.normal(size=(4000, n_columns)) * np.where(np.arange(4000) % 2, 1, 0.1)[:, None]
    repeated = np.vstack([random.random((3000, n_columns)), np.full((500, n_columns), 0.5)])

    assert DensityPeaks().fit(cored).noise_share_ < 0.01
    assert DensityPeaks().fit(repeated).noise_share_ < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_a_shoulder_on_a_line_is_no_background(seed):
    random = np.random.default_rng(seed)
    x = np.concatenate([random.normal(0, 0.15, 3000), random.normal(0.5, 1, 1200)])

    assert DensityPeaks().fit(x[:, None]).noise_share_ < 0.01


def test_one_cluster_s_plateau_does_not_cut_into_the_others():
    assert DensityPeaks().fit(mixture(30_000, 1)[0]).noise_share_ < 0.01


def test_an_even_background_on_a_line_is_noise():
    random = np.random.default_rng(0)
    x = np.concatenate([random.normal(0, 0.15, 3000), random.uniform(-10, 10, 1200)])

    labels = DensityPeaks().fit_predict(x[:, None])

    assert (labels[3000:] == -1).mean() > 0.9
    assert (labels[:3000] == -1).mean() < 0.03


def test_far_outliers_are_noise():
    X, truth = shape("far outliers", 2000)

    assert_array_equal(DensityPeaks().fit_predict(X) == -1, truth == -1)


def test_published_rules_label_every_row():
    assert DensityPeaks(4, centers="gamma").fit(hotspots(1000, 4)[0]).labels_.min() == 0


@pytest.mark.parametrize("options", [{}, {"n_clusters": 2, "centers": "gamma"}])
def test_a_share_drops_the_sparsest_rows(device, options):
    X = np.random.default_rng(0).normal(size=(300, 2))

    model = DensityPeaks(noise=0.2, n_neighbors=16, device=device, **options).fit(X)

    spacing = np.sort(cdist(X, X), axis=1)[:, 1:17].mean(axis=1)
    assert_array_equal(np.flatnonzero(model.labels_ == -1), np.sort(spacing.argsort()[-60:]))


def test_a_share_counts_copies():
    X = np.random.default_rng(0).normal(size=(300, 2)).repeat(np.arange(300) % 3 + 1, axis=0)

    assert 0.295 <= DensityPeaks(noise=0.3).fit(X).noise_share_ <= 0.3


@pytest.mark.parametrize("noise", ["auto", None])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "sqeuclidean"])
def test_no_row_is_beyond_max_radius(device, metric, noise):
    X = np.random.default_rng(0).random((500, 2)) * [10, 1]

    model = DensityPeaks(max_radius=0.8, noise=noise, metric=metric, device=device).fit(X)

    distances = cdist(X, X[model.center_indices_], metric.replace("manhattan", "cityblock"))
    is_labelled = model.labels_ >= 0
    assert distances[is_labelled, model.labels_[is_labelled]].max() <= 0.8
    assert_array_equal(model.labels_[model.center_indices_], np.arange(model.n_clusters_))
    assert is_labelled.all() if noise is None else is_labelled.mean() > 0.6
    assert np.sort(distances[model.center_indices_], axis=1)[:, 1].min() > 0.8


def test_max_radius_leaves_clusters_that_fit():
    X = hotspots(3000, 5, background=0)[0]

    assert_array_equal(
        DensityPeaks(max_radius=2, **ON_EARTH).fit_predict(X), DensityPeaks(**ON_EARTH).fit_predict(X)
    )


def test_max_radius_trims_a_hotspot_and_makes_no_clusters_of_its_shoulders():
    X = hotspots(20_000, 5, background=0)[0]

    model = DensityPeaks(max_radius=0.25, **ON_EARTH).fit(X)

    kilometres = haversine_distances(np.radians(X), np.radians(X[model.center_indices_])) * 6371.0088
    assert model.n_clusters_ == 5
    assert_array_equal(model.labels_, np.where(kilometres.min(axis=1) <= 0.25, kilometres.argmin(axis=1), -1))


def test_the_heaviest_rows_are_the_centres_of_bounded_clusters(device):
    X, people = np.arange(200.0)[:, None], np.full(200, 500)
    people[[30, 90, 170]] = 9000, 7000, 8000

    model = DensityPeaks(max_radius=40, device=device).fit(X, sample_weight=people)

    assert model.center_indices_.tolist()[:3] == [30, 170, 90]


def test_max_radius_keeps_hotspots_whose_weights_are_shares():
    X = hotspots(3000, 5)[0]

    model = DensityPeaks(max_radius=0.25, **ON_EARTH).fit(X, sample_weight=np.full(3000, 1 / 3000))

    assert model.n_clusters_ == 5


def test_max_radius_may_leave_no_cluster():
    X = np.arange(20.0)[:, None]

    model = DensityPeaks(max_radius=0.1).fit(X)

    assert (model.n_clusters_, model.labels_.max(), model.strength_.max()) == (0, -1, 0)
    assert_array_equal(model.predict(X, min_strength=0.1), model.labels_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": "all"}, "noise, unless"),
        ({"noise": 1.5}, "from 0 to 1"),
        ({"max_radius": 0}, "above 0"),
        ({"max_radius": 1, "n_clusters": 2}, "only one"),
        ({"max_radius": 1, "metric": "precomputed"}, "dense rows"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        DensityPeaks(**options).fit(1 - np.eye(3))
