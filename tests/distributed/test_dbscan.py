"""DBSCAN in parts equals that of one machine."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from peakwise import DBSCAN
from tests.distributed.cases import assert_same, blobs, chunked, in_parts, with_copies

_PLAIN, _TURNS = blobs(1500), np.linspace(1, 40, 2000)
CASES = {
    "blobs": (_PLAIN, None, {"eps": 0.25}),
    "a spiral through every part": (
        np.column_stack([np.cos(_TURNS), np.sin(_TURNS)]).astype("f4") * _TURNS[:, None].astype("f4"),
        None,
        {"eps": 1, "min_samples": 2},
    ),
    "distances of exactly eps": (np.round(_PLAIN * 4), None, {"eps": 1, "min_samples": 7}),
    "copies": (with_copies(_PLAIN), None, {"eps": 0.15}),
    "signed weights": (
        _PLAIN,
        np.random.default_rng(0).integers(-1, 4, 1500),
        {"eps": 0.3, "min_samples": 9},
    ),
    "auto": (with_copies(_PLAIN), None, {"eps": "auto"}),
    "all within eps": (_PLAIN, None, {"eps": 1e30}),
    "all noise": (_PLAIN, None, {"eps": 1e-6}),
    "many columns": (blobs(600, 16), None, {"eps": 3.6}),
    "one row": (_PLAIN[:1], None, {"min_samples": 1}),
}


@pytest.mark.parametrize(("number", "case"), list(enumerate(CASES)))
def test_fit_and_predict_are_those_of_one_machine(number, case):
    X, weights, options = CASES[case]
    alone, new = DBSCAN(**options).fit(X, sample_weight=weights), X[::3] + np.float32(0.2)

    with in_parts(7 - number % 4):
        model = DBSCAN(**options).fit(chunked(X, seed=number), sample_weight=weights)

    assert_same(
        model, alone, "labels_", "core_sample_indices_", "components_", "n_clusters_", "eps_", "k_distances_"
    )
    assert_array_equal(model.predict(chunked(new)).compute(), alone.predict(new), strict=True)
