"""How the catalog describes one .cu file."""

from typing import NamedTuple


class Family(NamedTuple):
    kernels: dict[str, str]  # the launcher's name for each, and its C++ name with {T} and Tiling's fields
    dtypes: tuple[str, ...] = ("float32", "float64")
    capability: int = 0  # the lowest compute capability, times ten


def typed(*kernels: str) -> dict[str, str]:
    return {kernel: f"{kernel}<{{T}}>" for kernel in kernels}


def looped(loop: str, reducers: tuple[str, ...], parameters: str) -> dict[str, str]:
    return {f"{loop} {reducer}": f"{loop}<{reducer}<{{T}}>, {parameters}>" for reducer in reducers}
