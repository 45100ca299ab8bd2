import numpy as np
import pytest
from numpy.testing import assert_array_equal

from peakwise_kernels import select_backend
from peakwise_kernels.draws import draw_by_potential


@pytest.mark.parametrize("unit", [2.0**-1070, 1.0, 2.0**1000])
def test_draws_skip_rows_with_no_potential_at_any_scale(device, unit):
    backend = select_backend(device)
    potentials = backend.asarray(np.array([0, 1, 0, 3, 0]) * unit)
    uniforms = backend.asarray(np.array([0, 0.24, 0.25, np.nextafter(1, 0)]))

    drawn = draw_by_potential(backend.xp, potentials, 4 * unit, uniforms)

    assert_array_equal(backend.to_host(drawn), [1, 1, 3, 3])
