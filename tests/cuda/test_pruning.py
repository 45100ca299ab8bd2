"""Searches skip most of the work. Counted, not timed: the emulated source gets a counter."""

import ctypes

import numpy as np
import pytest

from peakwise_kernels import select_backend
from peakwise_kernels.cuda.catalog import Unit
from tests import oracles
from tests.cuda.devices import replacing, use_emulator
from tests.cuda.emulator.compiler import load_kernels

pytestmark = pytest.mark.emulated


def count_distances(monkeypatch, family, marker, per_pass):
    """A backend, and a function that gives the exact distances which some work computes."""
    count_passes = replacing(marker, f"n_distances += {per_pass}; {marker}")

    def edit(source):
        return "long n_distances;\n" + count_passes(source) if marker in source else source

    use_emulator(monkeypatch, edit_source=edit)
    unit = Unit(family, "float32")
    library = load_kernels(edit(unit.source()), tuple(unit.expressions().values()))
    counter = ctypes.c_long.in_dll(library, "n_distances")

    def count(work):
        work()  # with the self-check
        counter.value = 0
        work()
        return counter.value

    return select_backend("cuda"), count


@pytest.fixture
def tree_counter(monkeypatch):
    return count_distances(monkeypatch, "searches", "const T* panel = rows.panel(leaf);", "LEAF")


@pytest.mark.parametrize("offset", [0, 2**16])
def test_the_tree_needs_few_distances_per_row(tree_counter, offset):
    backend, count = tree_counter
    index = backend.build_index(
        backend.asarray(oracles.make_points("random", 12_000, 2, np.float32) + offset), "kdtree"
    )

    assert 0 < count(lambda: backend.neighbors(index, 8)) < 150 * 12_000


def test_a_search_for_parents_passes_over_nodes_of_lower_density(tree_counter):
    backend, count = tree_counter
    X = oracles.make_points("random", 4000, 2, np.float32)
    X[0] = 100
    index = backend.build_index(backend.asarray(X), "kdtree")
    # Only row 0, far from all others, is denser than row 1.
    row_one = backend.positions(index.order, len(X))[1:2]
    skipped = backend.asarray(np.array([1])), backend.asarray(np.array([len(X)]))

    assert count(lambda: backend.nearest_outside(index, index.order, row_one, *skipped)) == 32


@pytest.mark.parametrize("radius", [0.1, 1, 100])
def test_dbscan_needs_few_distances_per_row_at_any_radius(tree_counter, radius):
    backend, count = tree_counter
    index = backend.build_index(backend.asarray(oracles.make_points("random", 6000, 2, np.float32)), "kdtree")
    everyone = backend.xp.ones(6000, bool)

    assert count(lambda: backend.weight_within(index, None, radius, 5)) < 100 * 6000
    assert 0 < count(lambda: backend.link_within(index, everyone, radius)) < 100 * 6000


def test_the_filter_leaves_few_pairs_to_check(monkeypatch):
    backend, count = count_distances(monkeypatch, "filter", "const int row = rows[i * THREADS];", 1)
    index = backend.build_index(
        backend.asarray(oracles.make_points("random", 2200, 32, np.float32) + 500), "tiles"
    )

    assert 0 < count(lambda: backend.neighbors(index, 4)) < 0.08 * 2200**2


def test_a_row_is_checked_against_few_centers_but_its_own(monkeypatch):
    backend, count = count_distances(monkeypatch, "filtered_centers", "const int row = rows[i * THREADS];", 1)
    X = oracles.make_points("random", 900, 32, np.float32) + 500
    rows, centers = backend.asarray(X[:600]), X[600:]

    assert 0 < count(lambda: backend.partition(rows, None).assign(centers)) < 0.05 * 600


def test_bounds_spare_most_rows_the_plain_scan(monkeypatch):
    backend, count = count_distances(monkeypatch, "centers", "const T* panel = rows.panel(leaf);", "LEAF")
    X = oracles.make_points("random", 2000, 2, np.float32)
    partition, shifts = backend.partition(backend.asarray(X), None), iter([0, 0.002])

    assert 0 < count(lambda: partition.assign(X[:64] + next(shifts))) < 0.1 * 2000 * 64
