"""Rows that lie in several parts give the answers of rows in one array."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from peakwise import KMeans
from peakwise.kmeans import starts
from peakwise.kmeans.parts import Parts
from peakwise.kmeans.problem import Part
from peakwise_kernels import select_backend


class Slices(Parts):
    """Forgetful parts are made anew for each step, as after the loss of a machine."""

    spherical, home, shape, dtype, is_weighted = False, None, None, None, None

    def __init__(self, X, weights, edges, is_forgetful):
        self.backend, self.shape, self.dtype = select_backend("cpu"), X.shape, X.dtype
        self.is_weighted, self.is_forgetful = weights is not None, is_forgetful
        self.make = lambda: [
            Part(self.backend, X[a:b], None if weights is None else weights[a:b], False, None, a)
            for a, b in itertools.pairwise(edges)
        ]
        self.parts = self.make()

    def each(self, step, *arguments):
        return [step(part, *arguments) for part in (self.make() if self.is_forgetful else self.parts)]

    def labels(self, centers):
        return np.concatenate(self.each(Part.labels, centers))


@pytest.mark.parametrize("is_forgetful", [False, True])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    "init", ["k-means++", "few judges", "random", "random-partition", "with empty clusters"]
)
def test_parts_give_the_fit_of_one_array(monkeypatch, init, is_weighted, is_forgetful):
    random = np.random.default_rng(0)
    X = (random.normal(size=(3000, 3)) + 3 * random.integers(3, size=(3000, 3)) + 1000).astype(np.float32)
    weights = random.integers(4, size=3000) / 3 if is_weighted else None
    monkeypatch.setattr(starts, "_ROWS_PER_DEAL", 512)
    if init == "few judges":
        monkeypatch.setattr(starts, "_MIN_JUDGES", 100)
    init = {"few judges": "k-means++", "with empty clusters": np.vstack([X[:6], X[:3] * 2])}.get(init, init)
    expected, model = (KMeans(9, init=init, n_init=2, max_iter=8, random_state=1) for _ in range(2))

    expected.fit(X, sample_weight=weights)
    model._fit(Slices(X, weights, [0, 1, 700, 1024, 3000], is_forgetful))

    assert_array_equal(model.labels_, expected.labels_)
    assert_allclose(model.cluster_centers_, expected.cluster_centers_, rtol=1e-7)
    assert (model.n_iter_, model.inertia_) == (expected.n_iter_, pytest.approx(expected.inertia_))
