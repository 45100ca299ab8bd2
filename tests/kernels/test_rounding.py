import numpy as np
import pytest

from peakwise_kernels import Metric
from peakwise_kernels.rounding import reduced_limit


@pytest.mark.parametrize("inclusive", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["euclidean", "cosine", "haversine", "manhattan"])
def test_the_limit_is_the_last_float_within_the_radius(name, dtype, inclusive):
    metric, is_within = Metric(name), np.less_equal if inclusive else np.less

    for radius in [1e-30, 0.25, 1.0, *np.random.default_rng(0).uniform(0, 1.9, 20).tolist()]:
        limit = dtype(reduced_limit(metric, radius, dtype, inclusive=inclusive))

        assert is_within(float(metric.distance(limit)), radius)
        assert not is_within(float(metric.distance(np.nextafter(limit, dtype(np.inf)))), radius)
