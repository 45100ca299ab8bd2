import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from peakwise_kernels.cpu import elementary, vectors
from peakwise_kernels.cpu.machine import LANES
from peakwise_kernels.cpu.vectors import load, store


@numba.njit
def exp_negative(x):
    result = np.empty_like(x)
    for offset in range(0, len(x), LANES):
        store(result, offset, elementary.exp_negative(load(x, offset)))
    return result


@numba.njit
def precedes(distances, keys, other_distances, other_keys):
    return vectors.bits(
        vectors.precedes(load(distances, 0), load(keys, 0), load(other_distances, 0), load(other_keys, 0))
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exp_is_accurate_until_it_underflows(dtype):
    limits = np.finfo(dtype)
    x = np.linspace(0, -np.log(limits.tiny) - 1, 4096, dtype=dtype)

    assert_allclose(exp_negative(x), np.exp(-x.astype(np.longdouble)), rtol=2 * limits.eps)
    assert_array_equal(exp_negative(np.resize(np.array([800, limits.max, np.inf], dtype), LANES)), 0)


@numba.njit
def keep_positive(values):
    kept, size = np.empty_like(values), 0
    for offset in range(0, len(values), LANES):
        lanes = load(values, offset)
        size = vectors.store_chosen(kept, size, lanes > vectors.full_like(lanes, 0), lanes)
    return kept[:size]


@pytest.mark.parametrize("dtype", [np.int32, np.float64])
def test_chosen_lanes_close_up_under_every_mask(dtype):
    signs = (np.arange(256)[:, None] >> np.arange(8) & 1).ravel() * 2 - 1
    values = (signs * np.arange(1, 2049)).astype(dtype)

    assert_array_equal(keep_positive(values), values[values > 0])


@pytest.mark.parametrize("width", [4, 8])
def test_precedes_orders_pairs_like_tuples(width):
    random = np.random.default_rng(0)
    choices = np.array([0, 1, 1 + np.finfo(f"f{width}").eps, np.inf], f"f{width}")
    for _ in range(50):
        a, b = random.choice(choices, (2, LANES))
        a_key, b_key = random.integers(-1, 2, (2, LANES)).astype(f"i{width}")
        expected = [(a[lane], a_key[lane]) < (b[lane], b_key[lane]) for lane in range(LANES)]

        assert precedes(a, a_key, b, b_key) == np.dot(expected, 1 << np.arange(LANES))
