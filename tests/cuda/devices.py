"""Puts the emulator, or a real GPU, behind the name "cuda" for the length of a test."""

import functools
import os
import shutil

import pytest

from peakwise_kernels import DeviceError
from peakwise_kernels.cuda import gpu
from peakwise_kernels.cuda.catalog import units
from tests.cuda.emulator.namespace import EmulatedCupy

# Names the tools whose absence is a failure and not a skip, with commas between: g++, nvrtc, chromium, gpu.
REQUIRED_VARIABLE = "PEAKWISE_TESTS_REQUIRE"


def require(tool, is_here, reason=None):
    if not is_here:
        is_required = tool in os.environ.get(REQUIRED_VARIABLE, "").split(",")
        (pytest.fail if is_required else pytest.skip)(reason or f"{tool} is not installed")


@functools.cache
def _plain_emulator(capability):
    return EmulatedCupy(capability=capability)


def use_emulator(monkeypatch, capability=90, **hardware):
    """Without `hardware`, tests share one emulator, and so its self-checks."""
    require("g++", shutil.which("g++"))
    cupy = EmulatedCupy(capability=capability, **hardware) if hardware else _plain_emulator(capability)
    monkeypatch.setattr(gpu, "import_cupy", lambda: cupy)
    return cupy


def use_real_gpu():
    try:
        return gpu.find_gpu().cupy
    except DeviceError as error:
        return require("gpu", False, f"no GPU: {error}")


def replacing(old, new):
    """An `edit_source` for the emulator."""
    assert any(old in unit.source() for unit in units(90)), f"No kernel contains {old!r}."
    return lambda source: source.replace(old, new)
