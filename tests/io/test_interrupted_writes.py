"""A kill or a full disk at any moment leaves the old output or the new one."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

# Each attempt is a forked child. A limit on the size of files stands for the full disk: past it a write
# fails, or kills the child in the middle. Other children are killed around the flush and the rename.
ATTEMPTS = """
import json, os, resource, signal, sys
from pathlib import Path

import numpy as np
import pandas  # or DuckDB would import it in each child

import peakwise
from peakwise.io.features import feature_chunks
from peakwise.io.reader import open_table
from peakwise.io.writer import LabelWriter

model, n_steps = peakwise.load(sys.argv[1]), int(sys.argv[2])
np.savetxt("in.csv", np.random.default_rng(0).random((300, 2)).round(4), "%g", ",", header="x,y", comments="")


def save(path, begin):
    begin()
    model.save(path)


def whole(path, begin):
    writer = LabelWriter(open_table(Path("in.csv"), n_threads=1), path, clustered=[0, 1])
    begin()
    writer.write(np.arange(300))


def chunks(path, begin):
    table = open_table(Path("in.csv"), n_threads=1)
    begin()
    with LabelWriter(table, path, clustered=[0, 1]).chunks() as write:
        for chunk, X in feature_chunks(table, [0, 1], 150):
            write(chunk, np.arange(len(X)))


def limit_size(n_bytes, action):
    signal.signal(signal.SIGXFSZ, action)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, n_bytes))


def kill_at(moment, name):
    def watch(frame, event, function):
        if event == moment and function is getattr(os, name):
            os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(watch)


def attempt(job, path, begin):
    path.write_bytes(b"old")
    before = set(Path().iterdir())
    if (child := os.fork()) == 0:
        try:
            job(path, begin)
        except (OSError, ValueError):
            os._exit(1)
        os._exit(0)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return code, path.read_bytes(), set(Path().iterdir()) != before


outcomes = set()
tables = [(job, f"out.{ending}") for job in (whole, chunks) for ending in sys.argv[3:]]
for job, name in [(save, "model.npz"), *tables]:
    new = attempt(job, path := Path(name), lambda: None)[1]
    sizes = np.linspace(0, len(new) - 1, n_steps).astype(int).tolist()
    faults = [("full", limit_size, size, signal.SIG_IGN) for size in sizes]
    faults += [("killed", limit_size, size, signal.SIG_DFL) for size in sizes[1::2]]
    faults += [(f"killed before {call}", kill_at, "c_call", call) for call in ("fsync", "replace")]
    faults += [("killed after replace", kill_at, "c_return", "replace")]
    for fault, begin, *arguments in faults:
        code, content, has_litter = attempt(job, path, lambda: begin(*arguments))
        found = {b"old": "old", new: "new"}.get(content, f"a part of {name} from {job.__name__}")
        outcomes.add((fault, found, "dead" if code < 0 else f"exit {code}" + ", litter" * has_litter))
print(json.dumps(sorted(outcomes)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks, and limits the size of files")
@pytest.mark.parametrize(
    ("n_steps", "endings"),
    [(2, ["npy", "parquet"]), pytest.param(16, ["csv", "csv.gz", "parquet"], marks=pytest.mark.slow)],
)
def test_the_output_is_old_or_new(tmp_path, n_steps, endings):
    model = Path(__file__).parents[1] / "saving/version_1/KMeans.npz"
    command = [sys.executable, "-c", ATTEMPTS, model, str(n_steps), *endings]

    process = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, env=os.environ | {"TMPDIR": str(tmp_path)}
    )

    assert process.returncode == 0, process.stderr
    assert json.loads(process.stdout) == [
        ["full", "old", "exit 1"],
        ["killed", "old", "dead"],
        ["killed after replace", "new", "dead"],
        ["killed before fsync", "old", "dead"],
        ["killed before replace", "old", "dead"],
    ]
