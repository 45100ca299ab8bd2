"""The operations within a radius, on both routes whatever the rows."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse.csgraph import connected_components

from tests import oracles
from tests.kernels.on_host import OnHost


@pytest.fixture
def backend(device):
    return OnHost(device)


@pytest.fixture(params=[("kdtree", 1100, 2), ("tiles", 200, 2), ("kdtree", 150, 20)], ids=str)
def indexed(request, backend):
    """An index, and by position its input rows, points and distances; then a radius with many ties."""
    route, *shape = request.param
    X = oracles.make_points("tied", *shape, np.float32)
    index = backend.build_index(X, route)
    order = backend.backend.to_host(index.order)
    distances = np.sqrt(oracles.squared_distances(X[order]))
    return index, order, X[order], distances, float(np.sort(distances, axis=1)[:, 3].mean())


def test_a_count_is_exact_until_it_has_enough(backend, indexed):
    index, _, _, distances, radius = indexed

    counts, expected = backend.weight_within(index, None, radius, 4), (distances < radius).sum(axis=1)

    assert_array_equal(np.minimum(counts, 4), np.minimum(expected, 4))
    assert (counts <= expected).all()


@pytest.mark.parametrize("shape", [(200, 2), (600, 20)], ids=str)
def test_a_survey_counts_rows_on_the_radius_and_hints_at_the_nearest(backend, device, shape):
    X = oracles.make_points("tied", *shape, np.float32)
    distances = oracles.distances_to_others(X)
    radius = float(np.quantile(np.sort(distances)[:, 2], 0.3, method="lower"))

    counts, hints = backend.survey_within(backend.build_index(X, "tiles"), None, radius, 6)

    expected = (distances <= radius).sum(axis=1) + 1
    assert_array_equal(np.minimum(counts, 6), np.minimum(expected, 6))
    nearest = np.where((expected > 1) & (device == "cpu"), distances.argmin(axis=1), -1)
    assert_array_equal(hints[expected < 6], nearest[expected < 6])


@pytest.mark.parametrize("share", [0, 0.05, 0.7, 1])
@pytest.mark.parametrize("stretch", [1, 4])
def test_sets_are_named_by_their_first_input_row(backend, indexed, share, stretch):
    index, order, _, distances, radius = indexed
    is_member = np.random.default_rng(0).random(len(order)) < share

    roots = backend.link_within(index, is_member, radius * stretch)

    sets = connected_components((distances <= radius * stretch) & is_member & is_member[:, None])[1]
    expected = np.where(sets[:, None] == sets, order, len(order)).argmin(axis=1)
    assert_array_equal(roots, np.where(is_member, expected, -1))


def test_the_nearest_member_within_a_radius(backend, indexed):
    index, order, points, distances, radius = indexed
    is_member = order % 3 == 0

    found = backend.nearest_within(index, is_member, points[::-1].copy(), radius)[::-1]

    by_input_row = np.where(is_member, distances, np.inf)[:, order.argsort()]
    assert_array_equal(found, np.where(by_input_row.min(axis=1) <= radius, by_input_row.argmin(axis=1), -1))
