"""Estimators whose parameters are declared as in a dataclass."""

import inspect
from dataclasses import dataclass, field
from typing import Any, dataclass_transform

from sklearn.base import ClusterMixin

from ...base import Estimator

_PARAMETERS = "\n\nParameters\n----------\n"


def _described_parameters(cls: type) -> dict[str, str]:
    """The entries of the last section of a class's own docstring, by their first lines."""
    entries: dict[str, str] = {}
    for line in inspect.cleandoc(cls.__doc__ or "").partition(_PARAMETERS)[2].splitlines():
        if not line.startswith(" "):
            name = line.partition(" :")[0]
        entries[name] = entries.get(name, "") + line + "\n"
    return entries


@dataclass_transform(eq_default=False, kw_only_default=True, field_specifiers=(field,))
class Declared(ClusterMixin, Estimator):  # type: ignore[misc]
    """Annotated class attributes become the constructor's parameters. Their descriptions are inherited."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        entries: dict[str, str] = {}
        for ancestor in cls.__mro__[: cls.__mro__.index(Declared)]:
            entries |= {
                name: text for name, text in _described_parameters(ancestor).items() if name not in entries
            }
        summary = inspect.cleandoc(cls.__doc__ or cls.__name__).partition(_PARAMETERS)[0]
        cls.__doc__ = summary + _PARAMETERS + "".join(entries.values())
        dataclass(cls, eq=False, repr=False, kw_only=True)
