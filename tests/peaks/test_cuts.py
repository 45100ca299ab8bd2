"""Stable cuts, cuts by size, and splitting one cluster."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score

from peakwise import DensityPeaks


def nested(n_each):
    """Three far groups of four Gaussians."""
    centers = [
        [60 * group + 7 * across, 50 * (group % 2) + 7 * up]
        for group in range(3)
        for across in (0, 1)
        for up in (0, 1)
    ]
    truth = np.arange(12).repeat(n_each)
    return np.take(centers, truth, axis=0) + np.random.default_rng(0).normal(size=(len(truth), 2)), truth


@pytest.mark.parametrize("n_each", [200, 2000])
def test_both_levels_of_nested_clusters_are_suggested(n_each):
    X, truth = nested(n_each)

    model = DensityPeaks().fit(X)

    assert model.suggested_cuts_ == [3, 12]
    assert adjusted_rand_score(truth // 4, model.cut(3)) == 1
    assert model.significance_.shape == (12,)
    assert model.significance_.min() > 100


def test_no_structure_suggests_one_cluster_and_no_tree_nothing():
    X = np.random.default_rng(0).normal(size=(2000, 2))

    assert DensityPeaks().fit(X).suggested_cuts_ == [1]
    assert DensityPeaks(2, centers="gamma").fit(X).suggested_cuts_ is None


def test_a_cut_by_size_equals_a_fit_by_size():
    X, truth = nested(200)

    labels = DensityPeaks().fit(X).cut(min_cluster_size=500)

    assert_array_equal(labels, DensityPeaks(min_cluster_size=500).fit_predict(X))
    assert adjusted_rand_score(truth // 4, labels) == 1


def test_one_cluster_is_split_and_the_others_keep_their_numbers(device):
    X, truth = nested(60)
    model = DensityPeaks(3, device=device).fit(X)
    is_inside = model.labels_ == 1

    labels = model.cut(4, within=1)

    assert_array_equal(labels[~is_inside], model.labels_[~is_inside])
    assert set(labels[is_inside]) == {1, 3, 4, 5}
    assert labels[model.center_indices_[1]] == 1
    assert adjusted_rand_score(truth[is_inside], labels[is_inside]) > 0.97
    assert model.cut(within=1).max() == 3
    assert len(set(model.cut(100, within=1)[is_inside])) == 100
    assert_array_equal(model.cut(100, within=1)[~is_inside], model.labels_[~is_inside])


@pytest.mark.parametrize(
    ("options", "cut", "message"),
    [
        ({}, {"within": 12}, "from 0 to 11"),
        ({}, {"within": 0, "n_clusters": 500}, "cannot be split in 500"),
        ({}, {"within": 0, "min_cluster_size": 150}, "1 peaks of 150 rows"),
        ({}, {"within": 0, "centers": [1]}, "only one"),
        ({"max_radius": 1}, {"within": 0}, "finer than the tree"),
        ({"n_clusters": 2, "centers": "gamma"}, {"min_cluster_size": 5}, "saddle"),
    ],
)
def test_impossible_cuts_say_why(options, cut, message):
    with pytest.raises(ValueError, match=message):
        DensityPeaks(**options).fit(nested(200)[0]).cut(**cut)


@pytest.mark.parametrize("n_others", [50_000, pytest.param(1_000_000, marks=pytest.mark.slow)])
def test_twenty_small_clusters_are_found_beside_many_rows(n_others):
    random = np.random.default_rng(0)
    small = np.column_stack([np.arange(20) * 2 - 20, np.full(20, 9)]).repeat(200, axis=0)
    X = np.vstack([small + 0.1 * random.normal(size=small.shape), random.normal(size=(n_others, 2))])

    model = DensityPeaks().fit(X)

    assert model.n_clusters_ == 21
    assert adjusted_rand_score(np.arange(20).repeat(200), model.labels_[:4000]) > 0.99
