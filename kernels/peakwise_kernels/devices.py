"""Chooses a backend. A backend's libraries are imported only when it is asked for."""

import re

from .backend import Backend, Progress


class DeviceError(RuntimeError):
    """The device that was asked for cannot be used."""


def select_backend(
    device: str = "auto", n_jobs: int | None = None, progress: Progress | None = None
) -> Backend:
    """`n_jobs` counts CPU threads: None or -1 is every core this process may use, -2 all but one."""
    if not isinstance(device, str) or not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise ValueError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N', not {device!r}.")
    if device.startswith("cuda"):
        raise DeviceError(f"Cannot use device {device!r}: this version has no CUDA backend. Use 'cpu'.")
    from .cpu.backend import CpuBackend

    return CpuBackend(n_jobs, progress)


def describe_devices() -> dict[str, str]:
    """Each device's name, with a line about it."""
    from .cpu.machine import LANES, VECTOR_UNIT, usable_cores

    return {
        "cpu": f"{VECTOR_UNIT}, {32 * LANES}-bit vectors ({LANES} float32 lanes), {usable_cores()} threads",
        "cuda": "not available: this version has no CUDA backend",
    }
