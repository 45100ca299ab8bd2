"""Bugs planted in the real kernels must fail, or a pass on the emulator would mean nothing."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from peakwise_kernels import DeviceError
from peakwise_kernels.cuda.catalog import Unit
from peakwise_kernels.cuda.gpu import find_gpu
from peakwise_kernels.cuda.selfcheck import verify
from tests.cuda.devices import replacing, require, use_emulator
from tests.cuda.emulator.compiler import sanitizer_environment

pytestmark = pytest.mark.emulated

OVERRUN = """
import pytest
from peakwise_kernels.cuda import catalog, gpu, selfcheck
from tests.cuda.devices import replacing, use_emulator

use_emulator(pytest.MonkeyPatch(), edit_source=replacing({old!r}, {new!r}))
selfcheck.verify(gpu.find_gpu(), catalog.Unit({family!r}, "float32"))
"""


@pytest.mark.parametrize(
    ("family", "old", "new", "symptom"),
    [
        pytest.param("filter", "    __syncthreads();\n", "", "float16|wrong answer", id="dropped barrier"),
        pytest.param("filter", "<STAGES - 2>", "<STAGES - 1>", "float16|wrong answer", id="short wait"),
        pytest.param("filter", "rows.values[parity + 2]", "rows.values[3 - parity]", "wrong", id="layout"),
        pytest.param(
            "searches", "if (!any_lane(looks_inside))", "if (!looks_inside)", "not all", id="divergence"
        ),
        pytest.param("rows", "double k,", "float k,", r"takes \(.* f4 .*\), not \(.* f8 ", id="scalar type"),
        pytest.param("rows", "  int width;", "  int64 width;", r"takes \(\{32 ", id="field type"),
        pytest.param("rows", "const int* rank", "const int64* rank", r"takes .*\*i8", id="array type"),
    ],
)
def test_a_planted_bug_fails(monkeypatch, family, old, new, symptom):
    use_emulator(monkeypatch, edit_source=replacing(old, new))

    with pytest.raises(DeviceError, match=symptom):
        verify(find_gpu(), Unit(family, "float32"))


def test_launches_are_checked_as_the_driver_would(monkeypatch):
    cupy = use_emulator(monkeypatch)
    kernel = cupy.RawModule(code="void idle(int) {}").get_function("idle")

    with pytest.raises(TypeError, match="guess"):
        kernel((1,), (32,), (1,))
    with pytest.raises(ValueError, match="0 blocks"):
        kernel((0,), (32,), (np.int32(1),))
    with pytest.raises(ValueError, match="shared memory"):
        kernel((1,), (32,), (np.int32(1),), shared_mem=50_000)


def test_threads_run_in_changing_order(monkeypatch):
    cupy = use_emulator(monkeypatch)
    code = "void sign(int* log) { log[++log[0]] = blockIdx.x * blockDim.x + threadIdx.x; }"
    kernel, orders = cupy.RawModule(code=code).get_function("sign"), set()

    for _ in range(5):
        log = cupy.zeros(1 + 192, np.int32)
        kernel((3,), (64,), (log,))
        orders.add(tuple(log.get()[1:]))

    assert len(orders) == 5
    assert {tuple(range(192)), tuple(reversed(range(192)))} < orders


def run_sanitized(*arguments):
    require("g++", shutil.which("g++"))
    options = {"env": sanitizer_environment(), "cwd": Path(__file__).parents[2]}
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


def test_every_kernel_passes_under_the_sanitizers():
    chosen = "tests/cuda/test_backend.py::test_every_family_passes_its_self_check"
    tests = [
        chosen,
        "tests/kernels/test_contract.py",
        "tests/kernels/test_basins.py",
        "-k",
        "not small_grid and not 300 and not 200",
    ]

    process = run_sanitized("-m", "pytest", "-qxs", "-m", "emulated", *tests)

    assert process.returncode == 0, process.stdout + process.stderr
    assert "skipped" not in process.stdout


@pytest.mark.parametrize(
    ("family", "old", "new"),
    [
        pytest.param("rows", "if (row >= n_rows) return;", "if (row > n_rows) return;", id="global memory"),
        pytest.param("filter", "survivors, 4 * THREADS", "survivors, 4 * THREADS - 1", id="shared memory"),
    ],
)
def test_the_sanitizer_sees_an_overrun(family, old, new):
    process = run_sanitized("-c", OVERRUN.format(family=family, old=old, new=new))

    assert "heap-buffer-overflow" in process.stderr
