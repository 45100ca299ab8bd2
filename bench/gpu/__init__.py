"""GPU benchmarks, which `ci/gpu` runs: `python -m bench.gpu --help`."""
