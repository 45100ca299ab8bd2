"""Choosing a device, and what happens when a GPU is absent or wrong."""

import os
import subprocess
import sys

import numpy as np
import pytest

from peakwise_kernels import DeviceError, describe_devices, select_backend
from peakwise_kernels.cuda import gpu, opening
from tests.cuda.devices import replacing, use_emulator

pytestmark = pytest.mark.emulated

MISCOUNTING = "state.total += weights[row]; }", "state.total += 1; }"
SMALL_JOB = """
import sys, numpy, peakwise_kernels
assert peakwise_kernels.select_backend("auto", X=numpy.zeros((50_000, 8))).device == "cpu"
assert not [name for name in sys.modules if name.startswith(("cupy", "peakwise_kernels.cuda"))]
"""


def points(n_rows, n_columns):
    return np.broadcast_to(np.float32(0), (n_rows, n_columns))


def fail_with(error):
    def fail(*arguments):
        raise error

    return fail


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((999_999, 3), "cpu"),
        ((1_000_000, 3), "cuda:0"),
        ((10_000, 128), "cpu"),
        ((50_000, 128), "cuda:0"),
        ((100_000_000, 3), "cpu"),  # does not fit
    ],
)
def test_auto_takes_the_gpu_for_large_jobs(monkeypatch, shape, expected):
    use_emulator(monkeypatch)

    assert select_backend("auto", X=points(*shape)).device == expected


def test_a_small_job_does_not_import_cupy():
    process = subprocess.run([sys.executable, "-c", SMALL_JOB], capture_output=True, text=True)

    assert (process.returncode, process.stderr) == (0, "")


@pytest.mark.parametrize(
    ("device", "expected"), [("auto", "cuda:1"), ("cuda", "cuda:1"), ("cuda:0", "cuda:0")]
)
def test_points_on_a_gpu_choose_it(monkeypatch, device, expected):
    cupy = use_emulator(monkeypatch)
    with cupy.cuda.Device(1):
        X = cupy.zeros((5, 2))

    assert select_backend(device, X=X).device == expected


def test_kernels_never_launch_on_the_wrong_gpu(monkeypatch):
    cupy = use_emulator(monkeypatch)

    with pytest.raises(DeviceError, match="cuda:1 is not the current device"):
        select_backend("cuda:1").first_occurrences(cupy.zeros((5, 2)))


@pytest.mark.parametrize("fault", ["no CuPy", "no driver", "idle kernel"])
def test_without_a_working_gpu_cuda_says_why_and_auto_is_quiet(monkeypatch, fault):
    cupy = use_emulator(monkeypatch, edit_source=lambda source: source.replace("*answer = 42;", ""))
    reason = {"no CuPy": "cuda13 extra", "no driver": "InsufficientDriver", "idle kernel": "trial kernel"}[
        fault
    ]
    if fault == "no CuPy":
        monkeypatch.setattr(gpu, "import_cupy", fail_with(ImportError("No module named 'cupy'")))
    if fault == "no driver":
        runtime = cupy.cuda.runtime
        runtime.getDevice = runtime.getDeviceCount = fail_with(RuntimeError("cudaErrorInsufficientDriver"))

    with pytest.raises(DeviceError, match=f"Cannot use device 'cuda'.*{reason}"):
        select_backend("cuda")
    assert select_backend("auto", X=points(10**6, 2)).device == "cpu"
    assert reason in describe_devices()["cuda"]


def test_a_gpu_that_is_not_there(monkeypatch):
    use_emulator(monkeypatch)

    with pytest.raises(DeviceError, match="no GPU number 2: CUDA sees 2"):
        select_backend("cuda:2")


def test_use_after_a_fork_is_refused(monkeypatch):
    use_emulator(monkeypatch)
    select_backend("cuda")
    monkeypatch.setattr(os, "getpid", lambda: -1)

    with pytest.raises(DeviceError, match=r"forked.*'spawn'"):
        select_backend("cuda")


def test_a_wrong_kernel_makes_cuda_raise_and_auto_warn(monkeypatch):
    cupy = use_emulator(monkeypatch, edit_source=replacing(*MISCOUNTING))
    message = (
        r"float32 kernels of searches.cu failed their self-check on cuda:0 .* weight_within gave a wrong"
    )

    with pytest.raises(DeviceError, match=message):
        select_backend("cuda").build_index(cupy.zeros((99, 2), np.float32), "kdtree")
    n_launches = len(cupy.machine.launches)
    with pytest.raises(DeviceError, match=message):
        select_backend("cuda").build_index(cupy.zeros((99, 2), np.float32), "kdtree")
    assert len(cupy.machine.launches) == n_launches
    with pytest.warns(RuntimeWarning, match=f"{message}.* Using the CPU"):
        assert select_backend("auto", X=points(10**6, 2)).device == "cpu"


def test_auto_checks_ahead_only_the_parts_that_a_job_uses(monkeypatch):
    use_emulator(monkeypatch)
    checked = set()
    monkeypatch.setattr(opening, "verify", lambda gpu, unit: checked.add(unit.family))

    select_backend("auto", X=points(10**6, 2), parts=["lists"])

    assert {"searches", "lists", "denser"} <= checked
    assert not checked & {"fields", "linkage", "categories", "memberships", "covers"}


def test_each_gpu_is_described(monkeypatch):
    use_emulator(monkeypatch, memory=8 * 10**9)

    described = describe_devices()

    assert list(described) == ["cpu", "cuda:0", "cuda:1"]
    assert described["cuda:1"] == "Emulated GPU, compute capability 9.0, 8.0 of 8.0 GB free"
