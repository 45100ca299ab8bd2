"""Each task uses the backend of the worker that runs it."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import peakwise as pw
from peakwise.distributed.dealing import Rows
from peakwise.distributed.machine import Machine
from peakwise.distributed.shard import make_shard
from peakwise_kernels import EUCLIDEAN
from tests.cuda.devices import use_emulator
from tests.distributed.cases import assert_same, blobs, chunked, in_parts, with_copies

_FLAT = with_copies(np.round(blobs(300, spread=30) * 4))


@pytest.mark.parametrize(
    ("model", "X", "kernels"),
    [
        (pw.DensityPeaks(), _FLAT, {"walk_tree", "uphill_links", "list_crossings"}),
        (pw.DensityPeaks(), np.round(blobs(200, 12) * 4), {"majority_labels", "shared_neighbors"}),
        (pw.DBSCAN(3), _FLAT, {"walk_tree", "find_roots"}),
        (pw.KMeans(4, init=_FLAT[:4] + np.eye(4, 2)), _FLAT, {"scan_leaves"}),
    ],
    ids=["peaks", "peaks by links", "dbscan", "kmeans"],
)
@pytest.mark.emulated
def test_parts_on_a_gpu_give_the_labels_of_one_cpu(monkeypatch, model, X, kernels):
    cupy = use_emulator(monkeypatch)
    n_before = len(cupy.machine.launches)
    alone = type(model)(**model.get_params()).fit(X)

    with in_parts(2):
        model = type(model)(**model.get_params() | {"device": "cuda"}).fit(chunked(X, 2))

    assert_same(model, alone, "labels_")
    assert model.device_ == "cuda:0"
    assert kernels <= {name.partition("<")[0] for name in cupy.machine.launches[n_before:]}


def test_an_index_stays_with_the_worker_that_built_it(cupy):
    shard = make_shard(Rows(_FLAT, None, np.arange(len(_FLAT))), 0, 1, EUCLIDEAN, Machine("cuda", None))
    with shard.index.open() as (_, built):
        moved = pickle.loads(pickle.dumps(shard))

    moved.index.machine = Machine("cpu", None)
    with moved.index.open() as (backend, rebuilt):
        assert backend.device == "cpu"
        assert_array_equal(np.sort(rebuilt.order), np.sort(built.order.get()))
