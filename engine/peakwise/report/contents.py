"""What a page is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from peakwise_kernels import Array


class Fit(NamedTuple):
    model: Any
    rows: Any = slice(None)  # their numbers, where the table was clustered in groups
    group: object = None

    @property
    def name(self) -> str:
        return "(no value)" if self.group is None else str(self.group)


@dataclass(frozen=True)
class Run:
    title: str
    fits: Sequence[Fit]
    X: Any  # as the models take it
    labels: Array
    names: Sequence[str] | None = None  # of an array's columns
    others: Mapping[str, Any] = field(default_factory=dict)  # more columns to profile
    weights: Array | None = None
    truth: tuple[str, Any] | None = None  # the name of known classes, and each row's
    facts: Sequence[tuple[str, str]] = ()
    notes: Sequence[str] = ()

    @property
    def is_grouped(self) -> bool:
        return not isinstance(self.fits[0].rows, slice)
