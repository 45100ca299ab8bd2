"""Reads from a sample what a table's numeric columns are, and whether they share a unit."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array

from .identifiers import is_identifier
from .names import are_axes, names_a_code

MEASURE, FLAG, CODE, TEXT = "measure", "flag", "code", "text"

_MOST_CODES, _FEWEST_CONTINUOUS = 10, 20  # distinct values
_FEWEST_RATINGS, _WIDE = 4, 32  # columns
# How many times one column's spread must be another's to be plainly in another unit.
_RATIO_IF_NAMED, _RATIO_IF_NUMBERED, _RATIO_IF_WIDE = 5, 30, 100


class Reading(NamedTuple):
    kinds: list[str]
    rule: str  # of scaling, for the measures


def read_kinds(sample: Array, n_rows: int, names: Sequence[str] | None, *, drop_categories: bool) -> Reading:
    """A flag has two values; a code has a few whole ones, or a code's name. Both need continuous columns."""
    ordered = np.sort(sample, axis=0).astype(np.float64)
    n_values = 1 + (ordered[1:] != ordered[:-1]).sum(axis=0)
    ends = int(0.01 * len(ordered))
    spreads = ordered[-1 - ends] - ordered[ends]
    ranges = ordered[-1] - ordered[0]
    spreads = np.where(spreads > 0, spreads, ranges)

    def differ(is_counted: Array) -> bool:
        counted = np.flatnonzero(is_counted)
        return _differ_in_units(
            spreads[counted], ranges[counted], names and [names[at] for at in counted.tolist()]
        )

    is_whole = (n_values > 2) & (ordered == np.rint(ordered)).all(axis=0)
    is_code = np.zeros(len(is_whole), bool)
    for place, name in enumerate(names or ()):
        if is_whole[place]:
            is_code[place] = names_a_code(name) or is_identifier(name, sample[:, place], n_rows)
    kinds = np.full(sample.shape[1], MEASURE, object)
    is_mixed = differ((n_values > 2) & ~is_code)
    # Pixels and counts of words may have few values, and are measures all the same.
    is_alike = (n_values > 2).sum() >= _WIDE and not is_mixed
    if drop_categories and (n_values[~is_code] >= _FEWEST_CONTINUOUS).any():
        is_short = is_whole & (n_values <= _MOST_CODES) & ~is_code
        has_codes = is_mixed and not _are_ratings(
            ordered[-1, is_short], (n_values[~is_code] > _MOST_CODES).sum()
        )
        kinds[is_code | (is_short & has_codes)] = CODE
        kinds[(n_values == 2) & (not is_alike)] = FLAG
    is_measure = (kinds == MEASURE) & (n_values > 2)
    if not differ(is_measure):
        return Reading(kinds.tolist(), "none")
    # A few wild values would inflate the deviation, and so flatten their column.
    is_wild = (ordered.std(axis=0) > spreads)[is_measure].any()
    return Reading(kinds.tolist(), "robust" if is_wild else "standard")


def _are_ratings(highest: Array, n_continuous: int) -> bool:
    """The answers of a survey: more columns end at one value than are continuous."""
    n_alike = np.unique(highest, return_counts=True)[1].max(initial=0)
    return bool(n_alike >= _FEWEST_RATINGS and n_alike > n_continuous)


def _differ_in_units(spreads: Array, ranges: Array, names: Sequence[str] | None) -> bool:
    if len(spreads) < 2 or (names and are_axes(names)):
        return False
    # Names such as pixel1 and pixel2 say nothing, or that the unit is one.
    is_numbered = not names or len({re.sub(r"\d+", "", name) for name in names}) == 1
    if len(spreads) >= _WIDE:
        # The edge of a picture is seldom lit, but has the same range as its middle.
        return bool(ranges.max() > _RATIO_IF_WIDE * np.quantile(ranges, 0.25))
    return bool(spreads.max() > (_RATIO_IF_NUMBERED if is_numbered else _RATIO_IF_NAMED) * spreads.min())
