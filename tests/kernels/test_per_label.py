"""Sums and maxima over rows that fill several blocks."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from peakwise_kernels.cpu.per_label import max_per_label, sum_per_label
from peakwise_kernels.cpu.pool import Pool


def test_blocks_give_the_whole_result_on_any_threads():
    random = np.random.default_rng(0)
    labels, values = random.integers(7, size=300_001), random.normal(-9, 1, 300_001).astype(np.float32)
    sums = sum_per_label(labels, values, 8, Pool(3))

    assert_allclose(sums, np.bincount(labels, values, 8), rtol=1e-12)
    assert_array_equal(sums, sum_per_label(labels, values, 8, Pool(1)))
    assert_array_equal(sum_per_label(labels, None, 8, Pool(3)), np.bincount(labels, minlength=8))
    highest = [values[labels == label].max(initial=-np.inf) for label in range(8)]
    assert_array_equal(max_per_label(labels, values, 8, Pool(3)), highest)
