"""Compiles CUDA source for the CPU, and keeps the libraries in the repository's build folder."""

import ctypes
import functools
import hashlib
import os
import subprocess
from pathlib import Path

from peakwise_kernels.cuda.filter import INSTRUCTION_ERROR

HERE = Path(__file__).parent
CACHE = HERE.parents[2] / "build" / "emulator"
_FLAGS = [
    *("-std=c++17", "-shared", "-fPIC", "-fno-gnu-unique", "-U_FORTIFY_SOURCE"),
    *("-ffp-contract=off", "-fno-strict-aliasing", f"-DINSTRUCTION_ERROR={INSTRUCTION_ERROR}"),
]
_SANITIZED = ["-g1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def sanitizer_environment():
    """What a process needs so that its kernels are compiled with, and watched by, the sanitizers."""
    libraries = [
        subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    return {**os.environ, "LD_PRELOAD": " ".join(libraries), "ASAN_OPTIONS": "detect_leaks=0"}


@functools.cache
def load_scheduler():
    scheduler = ctypes.CDLL(_build((HERE / "scheduler.cpp").read_text(), "-O2"), ctypes.RTLD_GLOBAL)
    scheduler.launch.restype = ctypes.c_char_p
    return scheduler


@functools.cache
def load_kernels(source, expressions):
    """A library with `describe_N` and `enter_N` for the Nth expression."""
    load_scheduler()
    exports = "".join(f"EXPORT_KERNEL({number}, {name})\n" for number, name in enumerate(expressions))
    # Optimising sanitized kernels takes longer than it saves, and removes accesses that should be watched.
    return ctypes.CDLL(_build(f'#include "twins.h"\n#include "exports.h"\n{source}\n{exports}', "-O0"))


def _build(source, sanitized_level):
    is_sanitized = "libasan" in os.environ.get("LD_PRELOAD", "")
    flags = _FLAGS + ([sanitized_level, *_SANITIZED] if is_sanitized else ["-O2"])
    headers = [path.read_text() for path in sorted(HERE.glob("*.h"))]
    library = CACHE / f"{hashlib.sha256(repr((source, flags, headers)).encode()).hexdigest()[:20]}.so"
    if not library.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        # Other test processes must never see half a library.
        partial = library.with_suffix(f".{os.getpid()}")
        command = ["g++", *flags, f"-I{HERE}", "-xc++", "-", "-o", partial]
        environment = {**os.environ, "LD_PRELOAD": ""}
        compiler = subprocess.run(command, input=source, text=True, capture_output=True, env=environment)
        if compiler.returncode:
            raise RuntimeError(compiler.stderr)
        partial.replace(library)
    return str(library)
