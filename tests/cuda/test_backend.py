"""What the CUDA backend owes beyond the contract: batches, memory, and cases that only it tells apart."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from peakwise_kernels import Graph, select_backend
from peakwise_kernels.borders import Terrain
from peakwise_kernels.cuda import borders
from peakwise_kernels.cuda.catalog import FAMILIES, units
from peakwise_kernels.cuda.gpu import SCRATCH_VARIABLE, find_gpu
from peakwise_kernels.cuda.selfcheck import verify
from tests import oracles
from tests.cuda.devices import replacing, use_emulator


def test_every_family_passes_its_self_check(cupy):
    gpu = find_gpu()

    for unit in units(gpu.capability):
        verify(gpu, unit)

    assert set(units(gpu.capability)) <= gpu.verdicts.keys()


@pytest.mark.emulated
def test_the_self_check_launches_every_kernel(monkeypatch):
    cupy = use_emulator(monkeypatch, memory=1 << 30)

    for unit in units(90):
        cupy.machine.launches.clear()
        verify(find_gpu(), unit)
        assert set(cupy.machine.launches) >= set(unit.expressions().values())
    assert {unit.family for unit in units(90)} == FAMILIES.keys()


@pytest.mark.parametrize("route", ["kdtree", "tiles"])
@pytest.mark.parametrize(
    ("scale", "k"),
    [(1, 64), (1, 65), (1, 199), (1e-21, 5)],
    ids=["shared heap", "global heap", "all", "denormal"],
)
def test_neighbors_at_the_edges(cupy, route, scale, k):
    backend, X = select_backend("cuda"), oracles.make_points("random", 200, 2, np.float32) * np.float32(scale)

    graph = backend.neighbors(backend.build_index(backend.asarray(X), route), k, input_order=True)

    assert_array_equal([part.get() for part in graph], oracles.nearest_rows(X, k))


@pytest.mark.emulated
@pytest.mark.parametrize("n_columns", [2, 17])
def test_a_long_search_takes_several_launches_and_reports_each(monkeypatch, n_columns):
    use_emulator(monkeypatch)
    reports, X = [], oracles.make_points("random", 2100, n_columns, np.float32)
    backend = select_backend("cuda", progress=lambda *report: reports.append(report))

    graph = backend.neighbors(backend.build_index(backend.asarray(X), "tiles"), 2)

    assert_array_equal(graph.indices.get(), oracles.nearest_rows(X, 2)[1])
    assert [done for stage, done, _ in reports if stage == "neighbours"] == [0, 2048, 2100]


def test_new_rows_go_in_batches_that_fit_the_scratch_budget(cupy, monkeypatch):
    monkeypatch.setenv(SCRATCH_VARIABLE, "30000")
    reports, X = [], oracles.make_points("random", 500, 3)
    backend = select_backend("cuda", progress=lambda *report: reports.append(report))
    index = backend.build_index(backend.asarray(X[:100]), "kdtree")

    found = backend.query(index, backend.asarray(X), 2)

    assert_array_equal(index.order.get()[found.indices.get()], oracles.nearest_rows(X[:100], 2, X)[1])
    assert (
        np.diff([done for stage, done, _ in reports if stage == "new rows"]).max() * 3 * X[0].nbytes < 30000
    )


def test_a_scratch_budget_must_be_a_number(cupy, monkeypatch):
    monkeypatch.setenv(SCRATCH_VARIABLE, "2GB")

    with pytest.raises(ValueError, match=f"{SCRATCH_VARIABLE}.*'2GB'"):
        find_gpu().scratch_budget()


def test_running_out_of_memory_names_the_size_and_frees_what_was_taken(cupy):
    backend, pool = select_backend("cuda"), cupy.get_default_memory_pool()
    X = backend.asarray(oracles.make_points("random", 1000, 2))
    pool.free_all_blocks()
    before = pool.used_bytes()

    def work():
        index = backend.build_index(X, "kdtree")
        return index, cupy.empty(10**12, np.uint8)

    with (
        pytest.raises(MemoryError, match=r"cuda:0 is full.* 1,000,000,000,000 bytes") as failure,
        backend.activate(),
    ):
        work()

    assert failure.value.__traceback__ is not None
    assert pool.used_bytes() <= before
    with pytest.raises(MemoryError, match=r"1,000.0 GB of free memory on cuda:0.* Use less\."):
        backend.require_memory(10**12, "Use less.")


def test_sums_of_long_runs_repeat_to_the_bit(cupy):
    backend, random = select_backend("cuda"), np.random.default_rng(0)
    labels, values = (random.geometric(0.9, 80_000) * 2).astype(np.int32), random.random(80_000)
    on_device = backend.asarray(labels), backend.asarray(values), 20

    sums = backend.sum_per_label(*on_device).get()

    assert_allclose(sums, np.bincount(labels, values, 20), rtol=1e-12)
    assert_array_equal(backend.sum_per_label(*on_device).get(), sums)
    assert backend.max_per_label(*on_device).get()[2] == values[labels == 2].max()


def test_borders_are_pooled_across_blocks(cupy, monkeypatch):
    monkeypatch.setattr(borders, "SLOTS_PER_BLOCK", 200)
    X = np.sort(oracles.make_points("random", 500, 1), axis=0)  # so that some blocks have no crossing edge
    distances, indices = oracles.nearest_rows(X, 8)
    arrays = (
        distances,
        indices.astype(np.int32),
        np.sin(X[:, 0]),
        distances[:, -1].copy(),
        np.full(500, 8),
        np.arange(500) // 100 % 3,
    )

    def sum_borders(backend):
        *lists, heights, radii, reach, basins = map(backend.asarray, arrays)
        return np.column_stack(backend.borders(Graph(*lists), Terrain(heights, radii, reach, 1.0), basins))

    assert_allclose(sum_borders(select_backend("cuda")), sum_borders(select_backend("cpu")), rtol=1e-12)


@pytest.mark.emulated
def test_rows_whose_hashes_collide_stay_apart(monkeypatch):
    use_emulator(monkeypatch, edit_source=replacing("hashes[row] = hash;", "hashes[row] = hash % 2;"))
    backend, X = select_backend("cuda"), oracles.make_points("tied", 200, 2)

    expected = (X[:, None] == X).all(axis=2).argmax(axis=1)
    assert_array_equal(backend.first_occurrences(backend.asarray(X)).get(), expected)
