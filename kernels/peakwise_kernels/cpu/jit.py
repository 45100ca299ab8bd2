"""The project's numba decorators, and the disk cache behind them."""

import contextlib
import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import overload, register_jitable

from .compiling import LeanCompiler
from .machine import LANES

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they run without numba's runtime and its atomic reference counts.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": LeanCompiler}
_INLINED = {**_OPTIONS, "forceinline": True}

_saves: list[str | None] = []

if hasattr(os, "register_at_fork"):
    # A child that was forked while another thread compiled would wait for that thread for ever.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


@functools.cache
def _sources_digest() -> str:
    """numba notices a change only in a kernel's own file, not in those it calls into."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


class _Unwritable(caching.InTreeCacheLocator):  # type: ignore[misc]
    """The last resort: numba would refuse to open a cache at all, even to read one."""

    def ensure_cache_path(self) -> None:
        pass


class _Storage(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (*caching.CacheImpl._locator_classes, _Unwritable)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Keeps an index per signature: processes that share one can give two signatures the same data file.

    numba passes over a folder that it cannot write to. Another user may have filled it, so it is read first.
    """

    _impl_class = _Storage
    _cache_path: str

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        first = caching.UserProvidedCacheLocator if numba.config.CACHE_DIR else caching.InTreeCacheLocator
        self.first_folder = first(function, function.__code__.co_filename).get_cache_path()
        self.own_folder = self._cache_path

    def _select_file(self, signature: Any, codegen: Any) -> None:
        variant = hashlib.sha256(repr((signature, codegen.magic_tuple(), LANES)).encode()).hexdigest()[:16]
        name = f"{self._impl.filename_base}-{variant}"
        self._cache_file = caching.IndexDataCacheFile(self._cache_path, name, _sources_digest())

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first register all its implementations, which cached code has no use for.
        for folder in dict.fromkeys([self.first_folder, self.own_folder]):
            self._cache_path = folder
            self._select_file(signature, context.codegen())
            try:
                if (compiled := self._load_overload(signature, context)) is not None:
                    return compiled
            except Exception:  # a damaged or outdated entry is compiled again
                with contextlib.suppress(OSError):
                    self.flush()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        self._cache_path = self.own_folder
        self._select_file(signature, compiled.codegen)
        try:
            super().save_overload(signature, compiled)
            _saves.append(None)
        except OSError as error:  # a full disk costs only the next start-up
            _saves.append(str(error))


def cache_folder() -> tuple[Path, bool]:
    """Where new kernels are kept, and whether that is the folder which every user reads first."""
    cache = _Cache(cache_folder)
    folder = Path(cache.own_folder)
    root = Path(__file__).parents[1] if folder.name == "__pycache__" else folder.parent
    return root, cache.own_folder == cache.first_folder


def take_saves() -> list[str | None]:
    """For each kernel compiled since the last call: None, or why it could not be kept."""
    return [_saves.pop() for _ in range(len(_saves))]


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
