"""Density peaks in parts equal those of one machine, bit for bit."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bench.suite.jobs import spots_in_many_columns
from peakwise import DensityPeaks
from peakwise.distributed.peaks.medians import median
from peakwise.distributed.spread import Spread
from tests.distributed.cases import assert_same, blobs, chunked, in_parts, with_copies

FITTED = ["labels_", "center_indices_", "density_", "delta_", "parent_", "n_clusters_", "n_neighbors_"]
FITTED += ["noise_share_", "suggested_cuts_", "significance_"]
_random = np.random.default_rng(0)
_PLAIN = blobs(1500)
CASES = {
    "blobs": (_PLAIN, None, {}),
    "sorted": (_PLAIN[_PLAIN[:, 0].argsort()], None, {"n_clusters": 9}),
    "islands, of which only peaks look for bridges": (
        blobs(4500, n_blobs=14, spread=90),
        None,
        {"n_clusters": 4},
    ),
    "far from the origin": (_PLAIN + 2**14, None, {"density": "kth", "n_neighbors": 7, "noise": None}),
    "outliers": (np.vstack([_PLAIN, [[1e6, 0], [0, -1e4]]], dtype="f4"), None, {"min_cluster_size": 400}),
    "copies and crowds": (with_copies(_PLAIN), None, {}),
    "grid": (np.round(blobs(4000) * 2), None, {}),
    "grid with weights in whole ratios": (np.round(_PLAIN * 3), np.full(1500, 0.75), {}),
    "lattice": (np.indices((25, 30), "f4").reshape(2, -1).T.copy(), None, {"n_clusters": 3}),
    "weights": (_PLAIN, _random.exponential(size=1500) * (_random.random(1500) < 0.8), {}),
    "few crowds": (np.repeat(blobs(20), _random.choice([1, 60], 20), axis=0), None, {}),
    "many dimensions": (blobs(1200, 16, spread=2), None, {}),
    "many dimensions, apart and with copies": (with_copies(blobs(900, 16)), None, {"n_clusters": 3}),
    "background": (
        np.vstack([blobs(1500, spread=20), _random.uniform(-30, 30, (600, 2))], dtype="f4"),
        None,
        {},
    ),
    "cosine": (blobs(800, 3), None, {"metric": "cosine"}),
    "gamma": (_PLAIN, None, {"n_clusters": 6, "centers": "gamma"}),
    "given centres": (with_copies(_PLAIN), None, {"centers": [900, 3, 40]}),
    "more clusters than basins": (_PLAIN, None, {"n_clusters": 150}),
    "one row": (_PLAIN[:1], None, {}),
    "identical rows": (np.ones((50, 2), "f4"), None, {}),
    "three rows": (_PLAIN[:3], None, {"n_clusters": 2}),
    "a cluster of background": (spots_in_many_columns()[0].astype("f4"), None, {}),
    "constant columns": (np.pad(blobs(1200, 6, spread=2), ((0, 0), (0, 9))), None, {}),
}


@pytest.mark.parametrize(("number", "case"), list(enumerate(CASES)))
def test_every_fitted_array_is_that_of_one_machine(number, case):
    X, weights, options = CASES[case]
    alone = DensityPeaks(**options).fit(X, sample_weight=weights)

    with in_parts(2 + number % 4):
        model = DensityPeaks(**options).fit(chunked(X, seed=number), sample_weight=weights)

    assert_same(model, alone, *FITTED)


@pytest.fixture(scope="module")
def both():
    X = with_copies(_PLAIN)
    with in_parts(4):
        return DensityPeaks().fit(chunked(X)), DensityPeaks().fit(X)


@pytest.mark.parametrize(
    "how",
    [{}, {"n_clusters": 2}, {"n_clusters": 200}, {"centers": [7, 1]}, {"min_density": 2, "min_delta": 1}],
    ids=str,
)
def test_cut(both, how):
    model, alone = both
    labels = model.cut(**how)

    assert labels.chunks == model.labels_.chunks
    assert_array_equal(labels.compute(), alone.cut(**how))
    assert_same(model, alone, "labels_")


def test_a_cut_that_cannot_be_made_says_why(both):
    with pytest.raises(ValueError, match="No row has density above"):
        both[0].cut(min_density=1e30)
    with pytest.raises(ValueError, match="distinct rows"):
        both[0].cut(5000)
    with pytest.raises(ValueError, match="the same point"):
        both[0].cut(centers=[3, 3])


def test_predict(both):
    model, alone = both
    new = blobs(500, spread=14, seed=1)
    expected = alone.predict(new)

    labels = model.predict(rows := chunked(new))

    assert (expected == -1).any()
    assert labels.chunks == rows.chunks[:1]
    assert_array_equal(labels.compute(), expected)
    assert_array_equal(model.predict(new[:1]), expected[:1], strict=True)


def test_save_is_refused_until_a_fit_on_one_machine(tmp_path):
    model = DensityPeaks().fit(da.from_array(_PLAIN[:100]))
    with pytest.raises(ValueError, match="fitted on Dask"):
        model.save(tmp_path / "model.npz")

    model.fit(_PLAIN[:100]).save(tmp_path / "model.npz")
    assert isinstance(model.cut(2), np.ndarray)


@pytest.mark.parametrize("size", [1, 2, 301, 302])
@pytest.mark.parametrize("spread", [1e-14, 1.0, 1e200])
def test_median(size, spread):
    values = 1 + np.random.default_rng(size).integers(0, 200, size) * spread
    parts = np.array_split(values, 3)

    assert median(Spread(parts, [None] * 3), size) == np.median(values)
