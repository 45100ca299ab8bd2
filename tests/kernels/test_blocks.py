"""Sorts and row-wise steps over rows that fill several blocks."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from peakwise_kernels.cpu.backend import CpuBackend
from peakwise_kernels.cpu.pool import Pool
from peakwise_kernels.cpu.ranking import sort_keys


@pytest.mark.parametrize("n_threads", [1, 2, 3, 16])
@pytest.mark.parametrize("size", [0, 32_768, 200_003])
def test_keys_are_sorted_on_any_threads(size, n_threads):
    keys = np.random.default_rng(0).integers(size + 1, size=size, dtype=np.uint64)
    expected = np.sort(keys)

    sort_keys(keys, Pool(n_threads))

    assert_array_equal(keys, expected)


def test_a_step_per_row_gives_the_whole_result():
    lists, scales = np.random.default_rng(0).random((140_001, 3), np.float32), np.arange(140_001.0)

    found = CpuBackend(3).per_row(lambda rows, by: rows[:, 1] * by, lists, scales)

    assert_array_equal(found, lists[:, 1] * scales, strict=True)
