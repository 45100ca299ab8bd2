import numpy as np
import pytest
from numpy.testing import assert_array_equal

from peakwise_kernels import EUCLIDEAN
from tests import oracles
from tests.kernels.on_host import OnHost


@pytest.mark.parametrize(("n_columns", "dtype"), [(2, np.float64), (16, np.float32), (37, np.float32)])
@pytest.mark.parametrize("kind", oracles.KINDS)
@pytest.mark.parametrize("k", [3, 45])
def test_the_nearest_of_listed_rows(device, kind, n_columns, dtype, k):
    X, queries = np.split(oracles.make_points(kind, 130, n_columns, dtype), [60])
    listed = np.random.default_rng(0).integers(-20, 60, (70, 41), np.int32).clip(-1)
    listed[0] = -1

    distances, indices = OnHost(device).nearest_listed(queries, X, listed, k, EUCLIDEAN)

    is_listed = (listed[:, :, None] == np.arange(60)).any(axis=1)
    squared = np.where(is_listed, oracles.squared_distances(queries, X), np.inf)
    assert_array_equal(distances, np.sqrt(np.sort(squared)[:, :k]))
    assert_array_equal(indices, np.where(distances < np.inf, squared.argsort(kind="stable")[:, :k], -1))
