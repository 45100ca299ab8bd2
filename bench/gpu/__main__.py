"""Runs one GPU job: the self-check of all kernels, or a benchmark."""

import argparse

from peakwise_kernels.cuda import gpu as gpus
from peakwise_kernels.cuda.catalog import units
from peakwise_kernels.cuda.opening import describe_gpus
from peakwise_kernels.cuda.selfcheck import verify


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.gpu", description=__doc__)
    parser.add_argument("job", help="probe, selfcheck, or a benchmark that ci/gpu names")
    parser.add_argument("--emulated", action="store_true", help="rehearse on small inputs, with no timings")
    options = parser.parse_args()
    if options.emulated:
        from tests.cuda.emulator.namespace import EmulatedCupy

        cupy = EmulatedCupy()
        gpus.import_cupy = lambda: cupy
    gpu = gpus.find_gpu()
    print(f"{gpu.name}: {describe_gpus()[gpu.name]}")
    if options.job == "selfcheck":
        # An overrun within one of the pool's blocks would escape compute-sanitizer.
        gpu.cupy.cuda.set_allocator(None)
        for unit in units(gpu.capability):
            verify(gpu, unit)
            print(f"{unit.family}.cu, {unit.dtype}: right", flush=True)
    elif options.job != "probe":
        # These load scikit-learn and numba, which are slow under compute-sanitizer.
        from .harness import Bench
        from .jobs import BENCHMARKS

        if options.job not in BENCHMARKS:
            parser.error(f"no benchmark is named {options.job}; choose from {', '.join(BENCHMARKS)}")
        BENCHMARKS[options.job](Bench(gpu, options.emulated))


main()
