"""`peakwise info`: what is installed, and what it can run on."""

import platform

import peakwise as pw
from peakwise.cli.facts import print_facts
from peakwise.cli.terminal import reporting_errors

_LIBRARIES = ("numpy", "numba", "scikit-learn", "duckdb")


def info() -> None:
    """Show the versions, the devices and the CPU's vector width."""
    with reporting_errors():
        from importlib.metadata import version

        from peakwise_kernels import describe_devices

        devices = describe_devices()
    print_facts(
        [
            ("peakwise", pw.__version__),
            ("python", f"{platform.python_version()} on {platform.system()} {platform.machine()}"),
            ("libraries", ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)),
            *devices.items(),
        ]
    )
