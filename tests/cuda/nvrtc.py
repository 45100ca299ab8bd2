"""Compiles kernels for a GPU with NVRTC, which needs neither a card nor a driver."""

import re

from peakwise_kernels.cuda.catalog import OPTIONS

# What CuPy adds to every compilation.
_CUPY_OPTIONS = ("-ftz=true", "--device-as-default-execution-space")


def find_nvrtc():
    """CuPy's NVRTC bindings, or None where CuPy or the library is missing."""
    try:
        from cupy.cuda import nvrtc

        nvrtc.getVersion()
    except (ImportError, RuntimeError):
        return None
    return nvrtc


def compile_for(capability, source, expressions):
    """The PTX, and the assembler's report on the machine code."""
    nvrtc = find_nvrtc()
    program = nvrtc.createProgram(source, "kernels.cu", [], [])
    try:
        for expression in expressions:
            nvrtc.addNameExpression(program, expression)
        target = [f"-arch=sm_{capability}", "--ptxas-options=-v"]
        try:
            nvrtc.compileProgram(program, [*OPTIONS, *_CUPY_OPTIONS, *target])
        except nvrtc.NVRTCError:
            raise RuntimeError(nvrtc.getProgramLog(program)) from None
        return nvrtc.getPTX(program).decode(), nvrtc.getProgramLog(program)
    finally:
        nvrtc.destroyProgram(program)


def local_bytes(report):
    """For each kernel, the bytes that left the registers: its stack frame and its spills."""
    pattern = r"properties for (\S+)\n.*?(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill"
    return {name: sum(map(int, sizes)) for name, *sizes in re.findall(pattern, report)}
