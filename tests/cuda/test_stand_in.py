"""The stand-in allows nothing that CuPy lacks, and refuses what would go wrong there."""

import inspect

import numpy as np
import pytest

from tests.cuda.devices import require
from tests.cuda.emulator import arrays, namespace
from tests.cuda.nvrtc import find_nvrtc


@pytest.fixture
def real():
    require("nvrtc", find_nvrtc())
    import cupy

    return cupy


def signature_of(function):
    """Compiled functions have theirs at the top of the docstring."""
    return (
        str(inspect.signature(function)) if inspect.isfunction(function) else function.__doc__.split("\n")[0]
    )


def test_cupy_has_each_allowed_name_and_keyword(real):
    allowed = [(real, *entry) for entry in namespace.FUNCTIONS.items() if entry[0] not in namespace.UFUNCS]
    allowed += [(real.ndarray, *entry) for entry in arrays.METHODS.items()]

    for owner, name, keywords in allowed:
        signature = signature_of(getattr(owner, name))
        assert all(keyword in signature for keyword in keywords), (name, signature)
    assert all(isinstance(getattr(real, name), real.ufunc) for name in namespace.UFUNCS)
    assert all(getattr(real, name) == getattr(np, name) for name in namespace.CONSTANTS)


def test_cupy_has_the_runtime_that_is_emulated(real):
    emulated = namespace.EmulatedCupy()
    pairs = [
        (emulated.cuda, real.cuda),
        (emulated.cuda.runtime, real.cuda.runtime),
        (emulated.cuda.memory, real.cuda.memory),
        (namespace.MemoryPool, real.cuda.MemoryPool),
        (namespace.EmulatedCupy, real),
    ]

    for ours, theirs in pairs:
        assert {name for name in vars(ours) if not name.startswith("_")} <= set(dir(theirs))
    assert hasattr(real.RawKernel, "max_dynamic_shared_size_bytes")


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda xp, a: np.asarray(a), TypeError, "Implicit conversion"),
        (lambda xp, a: np.arange(4)[a], TypeError, "Implicit conversion"),
        (lambda xp, a: a + np.arange(4), TypeError, "host array"),
        (lambda xp, a: np.arange(4) + a, TypeError, "host array"),
        (lambda xp, a: xp.maximum(a, [1, 2, 3, 4]), TypeError, "host array"),
        (lambda xp, a: range(a.sum()), TypeError, "integer"),
        (lambda xp, a: {a.sum()}, TypeError, "unhashable"),
        (lambda xp, a: a[a + 1], IndexError, "out of bounds"),
        (lambda xp, a: a.__setitem__(a // 2, a), ValueError, "repeated"),
        (lambda xp, a: xp.argsort(a), ValueError, "stable"),
        (lambda xp, a: xp.insert(a, 0, 1), AttributeError, "insert"),
        (lambda xp, a: a.max(initial=0), TypeError, "initial"),
        (lambda xp, a: np.minimum.reduceat(a, a), TypeError, "NotImplemented"),
        (lambda xp, a: (a / 0).astype(np.int32), ValueError, "out of range"),
        (lambda xp, a: (a / 3).cumsum(), ValueError, "each run"),
        (lambda xp, a: a[::2].data, TypeError, "C order"),
    ],
)
def test_refuses(mistake, error, message):
    xp = namespace.EmulatedCupy()

    with pytest.raises(error, match=message):
        mistake(xp, xp.arange(4))


def test_fresh_memory_is_spoiled():
    assert np.isnan(namespace.EmulatedCupy().empty(3).get()).all()


def test_an_array_belongs_to_its_device():
    xp = namespace.EmulatedCupy()
    values = xp.arange(4)

    with xp.cuda.Device(1), pytest.raises(ValueError, match="GPU 0"):
        values.sum()
