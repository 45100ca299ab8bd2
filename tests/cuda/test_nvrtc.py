"""Every kernel compiles for real cards, and keeps its values in registers."""

import re

import pytest

from peakwise_kernels.cuda.catalog import Unit, units
from tests.cuda import nvrtc
from tests.cuda.devices import require


@pytest.fixture(autouse=True)
def _needs_nvrtc():
    require("nvrtc", nvrtc.find_nvrtc())


@pytest.mark.parametrize(
    ("capability", "unit"),
    [
        pytest.param(capability, unit, id=f"sm_{capability}-{unit.family}-{unit.dtype}")
        for capability in (75, 80, 90)
        for unit in units(capability)
    ]
    + [
        pytest.param(90, Unit("searches", dtype, metric=metric), id=f"sm_90-{metric}-{dtype}")
        for metric in ("cosine", "haversine", "periodic", "manhattan", "chebyshev")
        for dtype in ("float32", "float64")
    ]
    + [
        pytest.param(90, Unit(family, dtype, metric="cosine"), id=f"sm_90-{family}-cosine-{dtype}")
        for family in ("filter", "cells")
        for dtype in ("float32", "float64")
    ],
)
def test_compiles_with_no_spill_or_warning(capability, unit):
    _, report = nvrtc.compile_for(capability, unit.source(), unit.expressions().values())

    assert list(nvrtc.local_bytes(report).values()) == [0] * len(unit.expressions())
    assert "warning" not in report


def test_a_spill_is_seen():
    unit = Unit("searches", "float64")
    source = unit.source().replace("__launch_bounds__(THREADS, 1)", "__launch_bounds__(1024, 2)")

    _, report = nvrtc.compile_for(90, source, [unit.expressions()["fill_matrix"]])

    assert sum(nvrtc.local_bytes(report).values()) > 0


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_distances_are_neither_fused_nor_flushed(dtype):
    unit = Unit("searches", dtype)

    ptx, _ = nvrtc.compile_for(90, unit.source(), [unit.expressions()["scan_leaves Nearest"]])

    found = set(re.findall(r"\b(?:add|mul|fma|mad|sqrt|setp)\.[\w.]*f(?:32|64)\b", ptx))
    assert found == {f"{step}.rn.f{dtype[-2:]}" for step in ("add", "mul", "sqrt")}
