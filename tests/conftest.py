import pytest

from tests.cuda.devices import use_emulator, use_real_gpu

_GPUS = [
    pytest.param("emulated-cuda", marks=pytest.mark.emulated),
    pytest.param("cuda", marks=pytest.mark.gpu),
]


def _install(kind, monkeypatch):
    return use_real_gpu() if kind == "cuda" else use_emulator(monkeypatch)


@pytest.fixture(params=["cpu", *_GPUS])
def device(request, monkeypatch):
    if request.param == "cpu":
        return "cpu"
    _install(request.param, monkeypatch)
    return "cuda"


@pytest.fixture(params=_GPUS)
def cupy(request, monkeypatch):
    """CuPy or its stand-in, whichever is behind device="cuda"."""
    return _install(request.param, monkeypatch)
