"""`peakwise info`: what is installed, and what it can run on."""

import platform

import peakwise as pw
from peakwise.cli.facts import Fact, JsonOption, print_facts
from peakwise.cli.terminal import reporting_errors

_LIBRARIES = ("numpy", "numba", "scikit-learn", "duckdb")


def info(as_json: JsonOption = False) -> None:
    """Show the versions, the devices and the CPU's vector width."""
    with reporting_errors():
        from importlib.metadata import version

        from peakwise_kernels import describe_devices

        devices = describe_devices()
    python, system = platform.python_version(), f"{platform.system()} {platform.machine()}"
    versions = {name: version(name) for name in _LIBRARIES}
    facts = [
        Fact("peakwise", pw.__version__, version=pw.__version__),
        Fact("python", f"{python} on {system}", python=python, platform=system),
        Fact("libraries", ", ".join(map(" ".join, versions.items())), libraries=versions),
        *(
            Fact(name, text, devices=[{"device": name, "description": text}])
            for name, text in devices.items()
        ),
    ]
    print_facts(facts, as_json=as_json)
