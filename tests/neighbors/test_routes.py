import numpy as np
import pytest

from peakwise.neighbors.routes import build_index
from peakwise_kernels import EUCLIDEAN, select_backend
from tests import oracles


@pytest.mark.parametrize(
    ("n_columns", "n_wide", "route"),
    [(3, 3, "kdtree"), (6, 6, "kdtree"), (40, 40, "tiles"), (40, 3, "kdtree")],
)
def test_a_tree_is_used_where_few_columns_matter(device, n_columns, n_wide, route):
    X = oracles.make_points("random", 5000, n_columns) * np.where(np.arange(n_columns) < n_wide, 100, 1)
    X[7, -1] = 1e9
    backend = select_backend(device)

    assert build_index(backend, backend.asarray(X), EUCLIDEAN).route == route
