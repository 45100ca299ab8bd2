"""Spares the command's process the start-up work that it has no use for, which would outlast most jobs."""

import gc
import importlib
import importlib.util
import sys
from types import ModuleType
from typing import Any

# scikit-learn imports these at once, for functions that no command calls.
_UNUSED_BY_SKLEARN = ("scipy.stats", "pandas")
_ALWAYS_NEEDED = ("peakwise_kernels.cpu.backend", "peakwise.io.reader")


class _Postponed(ModuleType):
    """Imports the module that it stands for when anything is asked of it."""

    def __getattr__(self, name: str) -> Any:
        self.withdraw()
        return getattr(importlib.import_module(self.__name__), name)

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]


def load_libraries() -> None:
    """Before anything else imports scikit-learn. After that it does nothing."""
    if "sklearn" in sys.modules:
        return
    gc.disable()  # imports leave no garbage, only ever more objects to search for it
    names = [name for name in _UNUSED_BY_SKLEARN if name not in sys.modules]
    postponed = {name: _Postponed(name) for name in names if importlib.util.find_spec(name)}
    sys.modules |= postponed
    try:
        importlib.import_module("sklearn.base")
    finally:
        for module in postponed.values():
            module.withdraw()
    for name in _ALWAYS_NEEDED:
        importlib.import_module(name)
    gc.freeze()
    gc.enable()
