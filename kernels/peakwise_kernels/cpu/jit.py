"""The project's numba decorators, and the disk cache behind them."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching
from numba.extending import overload, register_jitable

from .machine import LANES

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they run without numba's runtime and its atomic reference counts.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINED = {**_OPTIONS, "forceinline": True}


@functools.cache
def _sources_digest() -> str:
    """numba notices a change only in a kernel's own file, not in those it calls into."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Keeps an index per signature: processes that share one can give two signatures the same data file."""

    def _select_file(self, signature: Any, codegen: Any) -> None:
        variant = hashlib.sha256(repr((signature, codegen.magic_tuple(), LANES)).encode()).hexdigest()[:16]
        name = f"{self._impl.filename_base}-{variant}"
        self._cache_file = caching.IndexDataCacheFile(self.cache_path, name, _sources_digest())

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first register all its implementations, which cached code has no use for.
        self._select_file(signature, context.codegen())
        try:
            return self._load_overload(signature, context)
        except Exception:  # a damaged or outdated entry is compiled again
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        self._select_file(signature, compiled.codegen)
        with contextlib.suppress(OSError):  # a full disk costs only the next start-up
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and cache wherever a cache can be written."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """A piece of a kernel: callable from kernels only, at no cost."""
    return cast(Function, register_jitable(**_INLINED)(function))


def method(name: str) -> Any:
    """numba knows no methods on named tuples: look one up by the tuple's class while compiling."""

    def call(*arguments: Any) -> Any:
        raise TypeError(f"{name} can only be called from a kernel.")

    def find(*argument_types: Any) -> Any:
        return getattr(argument_types[0].instance_class, name)

    overload(call, jit_options=_INLINED, strict=False)(find)
    return call
