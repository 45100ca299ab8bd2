"""The published rules for the radius and the centres, against their definitions on unfolded rows."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist, pdist
from scipy.stats import genextreme
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, silhouette_score

from peakwise import DensityPeaks
from peakwise.peaks.rule_names import CENTER_RULES, RADIUS_RULES
from peakwise.peaks.rules.extremes import extreme_value_quantile
from peakwise.peaks.rules.whales import whale_search
from peakwise.variants import DPC
from tests import oracles

BLOBS, TRUTH = make_blobs(240, centers=[[0, 0], [7, 0], [3, 6], [9, 8]], random_state=0)
WITH_COPIES = np.concatenate([BLOBS, BLOBS[:40:2], BLOBS[:10]])
TABLES = pytest.mark.parametrize("X", [BLOBS, WITH_COPIES], ids=["distinct", "copies"])


def quantile(X, share):
    pairs = np.sort(pdist(X))
    return pairs[max(int(share * len(pairs) + 0.5), 1) - 1] or pairs[pairs > 0][0]


def least_even_width(X, impurity):
    widths = np.geomspace(quantile(X, 0.001), quantile(X, 0.5), 32)
    potentials = np.exp(-((cdist(X, X) / widths[:, None, None]) ** 2)).sum(axis=2)
    return widths[impurity(potentials / potentials.sum(axis=1, keepdims=True)).sum(axis=1).argmin()]


def best_of_grid(X, score):
    def labels_at(radius):
        rho = oracles.density(X, "gaussian", radius=radius)
        return oracles.gamma_labels(rho, *oracles.parents(X, rho), 5)

    radii = [quantile(X, share) for share in np.geomspace(0.005, 0.1, 8)]
    return max(radii, key=lambda radius: score(labels_at(radius)))


def spread(X, k):
    last = oracles.nearest_rows(X, k)[0][:, -1]
    return last.mean() + last.std(ddof=1)


def smallest_cluster(labels):
    return np.bincount(labels).min()


RADII = [
    ("fraction", {"fraction": 0.3}, lambda X: quantile(X, 0.3)),
    ("knn-spread", {"n_neighbors": 7}, lambda X: spread(X, 7)),
    ("entropy", None, lambda X: 3 / 2**0.5 * least_even_width(X, lambda p: -p * np.log(p))),
    ("gini", None, lambda X: least_even_width(X, lambda p: -p * p)),
    ("search", None, lambda X: best_of_grid(X, partial(silhouette_score, X))),
    ("search", {"scoring": smallest_cluster}, lambda X: best_of_grid(X, smallest_cluster)),
]


@TABLES
@pytest.mark.parametrize(("rule", "params", "definition"), RADII)
def test_radius_rules_match_their_definitions(X, rule, params, definition):
    options = {"n_clusters": 5, "density": "gaussian", "radius": rule, "radius_params": params}
    expected = pytest.approx(definition(X))

    assert DPC(**options).fit(X).radius_ == expected
    assert DensityPeaks(centers="gamma", **options).fit(X).radius_ == expected
    assert DensityPeaks(centers="gamma", metric="precomputed", **options).fit(cdist(X, X)).radius_ == expected


def defined_centers(rule, rho, delta):
    """Before the densest row is added."""
    scaled = [(values - values.min()) / np.ptp(values) for values in (rho, delta)]
    gamma, theta = np.multiply(*scaled), np.minimum(*scaled)
    order = np.argsort(-gamma, kind="stable")
    if rule == "box":
        return np.flatnonzero((rho >= rho.mean()) & (delta >= 2 * delta.std()))
    if rule == "chebyshev":
        return np.flatnonzero(theta > theta.mean() + 2 * theta.std())
    if rule == "gev":
        law = genextreme.fit(theta, -0.1, loc=theta.mean(), scale=theta.std())
        return np.flatnonzero(theta > genextreme.ppf(0.99, *law))
    if rule == "gap":
        order = order[((rho > rho.mean()) & (delta > delta.mean()))[order]]
    drops = -np.diff(gamma[order])
    if rule == "weighted-slope":
        return order[: np.argmax(drops[:49] * np.arange(49)) + 1]
    steps = np.abs(np.diff(drops)) if rule == "slope" else drops
    return order[: np.flatnonzero(steps >= steps.mean())[-1] + 1]


@TABLES
@pytest.mark.parametrize("rule", CENTER_RULES)
def test_center_rules_match_their_definitions(X, rule):
    rho = oracles.density(X, "cutoff", radius=1.3)
    expected = {*defined_centers(rule, rho, oracles.parents(X, rho)[0]), rho.argmax()}
    options = {"density": "cutoff", "radius": 1.3, "centers": rule}

    folded, unfolded = DensityPeaks(**options).fit(X), DPC(**options).fit(X)

    assert set(folded.center_indices_) == expected
    assert_array_equal(unfolded.labels_, folded.labels_)
    assert_array_equal(folded.cut(), folded.labels_)


@pytest.mark.filterwarnings("ignore:No extreme value law")
@pytest.mark.parametrize("X", [BLOBS[:1], BLOBS[:2], BLOBS[:3], np.ones((5, 2)), np.eye(4)], ids=len)
def test_rules_take_tiny_and_flat_input(X):
    models = [DensityPeaks(density="gaussian", radius=rule) for rule in RADIUS_RULES]
    models += [DensityPeaks(centers=rule) for rule in CENTER_RULES]

    for model in models:
        assert set(model.fit(X).labels_) == set(range(model.n_clusters_))


def test_box_takes_limits():
    model = DensityPeaks(centers="box", centers_params={"min_delta": 4}).fit(BLOBS)

    assert model.n_clusters_ == 4
    assert_array_equal(model.labels_, model.cut(min_delta=4))


def test_extreme_value_law_is_recovered_from_many_values():
    values = genextreme.rvs(-0.3, 2, 0.5, 100_000, random_state=0)

    found = extreme_value_quantile(values, np.ones(len(values)), 0.99)

    assert found == pytest.approx(genextreme.ppf(0.99, -0.3, 2, 0.5), rel=0.01)


def test_gev_says_when_it_falls_back():
    X = np.repeat(BLOBS[:60], 30, axis=0)

    with pytest.warns(UserWarning, match="Chebyshev"):
        labels = DPC(centers="gev").fit(X).labels_

    assert_array_equal(labels, DPC(centers="chebyshev").fit(X).labels_)


@pytest.mark.parametrize("seed", range(3))
def test_whales_find_the_higher_of_two_hills(seed):
    def hills(x):
        return max(1 - (x + 4) ** 2, 2 - (x + 2.6) ** 2)

    assert whale_search(hills, -5, -2, 10, 20, np.random.RandomState(seed)) == pytest.approx(-2.6, abs=0.02)


def test_whale_search_repeats_and_can_use_known_classes():
    params = {"optimizer": "whale", "n_rounds": 3, "scoring": partial(adjusted_rand_score, TRUTH)}
    first, second = (DPC(4, radius="search", radius_params=params).fit(BLOBS) for _ in range(2))

    assert first.radius_ == second.radius_
    assert adjusted_rand_score(TRUTH, first.labels_) > 0.97


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"radius": "gap"}, "radius, unless a number"),
        ({"radius": 1, "radius_params": {"fraction": 0.1}}, "radius_params must be None"),
        ({"radius_params": {"fraction": 2}}, "fraction must be a number above 0 and below 1"),
        ({"radius": "search", "radius_params": {"optimizer": "ant"}}, "optimizer must be one of"),
        ({"radius": "search", "radius_params": {"scoring": lambda labels: np.nan}}, "NaN"),
        ({"centers": "gev", "centers_params": {"p": 0.9}}, "a dict with 'quantile'"),
        ({"centers_params": {"deviations": 1}}, "centers_params must be None"),
        ({"centers": "gap", "n_clusters": 3}, "finds the number itself"),
    ],
)
def test_bad_rules_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        DensityPeaks(density="gaussian", **options).fit(BLOBS)
