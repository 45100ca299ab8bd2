"""ci/gpu must not die of a typo on the rare machine that has a GPU."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bench.gpu.harness import Bench
from bench.gpu.jobs import BENCHMARKS
from peakwise_kernels.cuda.gpu import find_gpu
from tests.cuda.devices import require, use_emulator

SCRIPT = Path(__file__).parents[2] / "ci" / "gpu"


def run_script(folder, *arguments, **environment):
    command = [sys.executable, SCRIPT, "--report", folder, *arguments]
    process = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    return process.returncode, (folder / "summary.txt").read_text()


def test_rehearsal(tmp_path):
    require("g++", shutil.which("g++"))
    script = runpy.run_path(str(SCRIPT))
    # One benchmark shows that they start. The next test runs each, with no new process to pay for.
    parts = [name for name in script["list_parts"](True) if name not in BENCHMARKS or name == "fits"]
    # The tests run anyway, so it is enough that each command finds some in this folder.
    options = "--collect-only --ignore-glob=tests/[!c]* --ignore-glob=tests/c[!u]*"

    status, summary = run_script(tmp_path, "--emulated", *parts, PYTEST_ADDOPTS=options)

    assert status == 0, summary
    assert script["BENCHMARKS"] == tuple(BENCHMARKS)


@pytest.mark.filterwarnings("ignore:n_clusters is 3")
@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_benchmark_runs_and_its_rival_is_right(monkeypatch, capsys, name):
    use_emulator(monkeypatch)

    BENCHMARKS[name](Bench(find_gpu(), is_rehearsal=True))

    printed = capsys.readouterr().out
    assert "rehearsed" in printed
    if name == "neighbors":
        assert re.search(r"chunked cuBLAS.* recall (1\.0|0\.99)", printed)
    if name == "kmeans":
        own, rival = map(float, re.findall(r"after 3 rounds.* inertia (.+)", printed))
        assert rival == pytest.approx(own, rel=1e-4)


def test_without_a_gpu_every_part_fails_and_is_reported(tmp_path):
    status, summary = run_script(tmp_path, "probe", "fits", CUDA_VISIBLE_DEVICES="")

    assert status == 1
    assert summary.split()[-4:] == ["probe", "FAILED", "fits", "FAILED"]
    assert "no GPU" in (tmp_path / "log.txt").read_text()
