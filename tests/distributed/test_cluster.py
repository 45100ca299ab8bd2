"""Two real worker processes on loopback."""

import gc
import os
import signal
from pathlib import Path

import dask
import dask.dataframe as dd
import pandas as pd
import pytest
from distributed import WorkerPlugin
from numpy.testing import assert_array_equal
from sklearn.base import clone

import peakwise as pw
from tests.distributed.cases import assert_same, blobs, chunked, with_copies

X = with_copies(blobs(6000, spread=25))


class Crash(WorkerPlugin):
    """The first worker to start this step so many times kills itself, and with it all that it holds."""

    name = "crash"

    def __init__(self, step, count, marker):
        self.step, self.count, self.marker = step, count, Path(marker)

    def transition(self, key, start, finish, **details):
        self.count -= finish == "executing" and str(key).startswith(self.step)
        if self.count == 0:
            try:
                self.marker.touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize("model", [pw.DensityPeaks(), pw.DBSCAN(0.2), pw.KMeans(5, random_state=0)], ids=repr)
def test_both_workers_take_part_and_give_the_labels_of_one_machine(client, model):
    alone = type(model)(**model.get_params()).fit(X)

    model.fit(rows := chunked(X, 6))

    assert_same(model, alone, "labels_")
    assert_array_equal(model.predict(rows + 0.1).compute(), alone.predict(X + 0.1))
    assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_labels_in_a_frame_outlive_their_array_and_their_model(client):
    frame = dd.from_pandas(pd.DataFrame(X, columns=["x", "y"]), npartitions=3)
    alone = pw.KMeans(5, random_state=0, max_iter=2).fit(frame.compute())

    labelled = frame.assign(fitted=clone(alone).fit_predict(frame), predicted=alone.predict(frame))
    gc.collect()

    assert_array_equal(labelled.compute()[["fitted", "predicted"]].T, [alone.labels_] * 2)


def test_neighbour_lists(client):
    found = dask.compute(*pw.knn_graph(chunked(X), 10))

    assert_array_equal(found, pw.knn_graph(X, 10))


@pytest.mark.parametrize(
    ("model", "step"),
    [
        (pw.DensityPeaks(), "_sum_part"),
        pytest.param(pw.DensityPeaks(), "make_patch", marks=pytest.mark.slow),
        pytest.param(pw.DensityPeaks(), "_label_basins", marks=pytest.mark.slow),
        pytest.param(pw.DBSCAN(0.2), "_label_cores", marks=pytest.mark.slow),
        pytest.param(pw.KMeans(5, random_state=0), "_run", marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_a_worker_killed_mid_run_changes_no_label(client, tmp_path, model, step):
    alone, workers = type(model)(**model.get_params()).fit(X), set(client.nthreads())
    client.register_plugin(Crash(step, 30 if step == "_run" else 1, tmp_path / "crashed"))

    model.fit(chunked(X, 6))

    assert (tmp_path / "crashed").exists()
    assert len(workers - set(client.nthreads())) == 1
    assert_same(model, alone, "labels_")
