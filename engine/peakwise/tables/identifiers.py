"""Tells the columns that name, number or date the rows from those that measure them."""

import re
from typing import Any

import numpy as np

from peakwise_kernels import Array

from .names import AXES, LENGTHS, words_of

_ID_WORDS = {"id", "uid", "uuid", "guid"}
_THINGS = (
    "(user|customer|cust|client|member|account|order|invoice|transaction|product|item|store|row|record"
    "|object|obj|sample|subject|patient|person|student|employee|emp|passenger|device|session|trip|event"
    "|respondent|participant|ticket|card|policy)"
)
# Written as one word. Any other that ends so, such as humid or lipid, is a measure.
_JOINED_ID = re.compile(f"({_THINGS}|case)id")
# These are identifiers even where they repeat, if they are too long to be counts.
_LONG_NUMBER = re.compile(
    f"({_THINGS}|serial) (number|no|nr|key)|(phone|telephone|tel|fax)( number| no| nr)?"
    "|mobile (number|no)|phonenumber|ssn|isbn|ean|upc|imei|barcode"
)
_LEAST_LONG = 100_000
_WRITTEN_INDEX = re.compile(r"unnamed: \d+(\.\d+)?|__index_level_\d+__|level_0", re.IGNORECASE)
# These end the names of counts and measures too: visits_no, NO.
_SERIAL_WORDS = {"number", "no", "nr", "num", "key", "idx", "row", "rownum", "seq", "serial", "sno"}
_PEOPLE = [[word] for word in ("respondent", "participant", "subject", "patient", "customer")]
# What may well go up in even steps.
_MEASURE_WORDS = AXES | LENGTHS | {"t", "time", "year", "month", "week", "day", "hour", "minute", "second"}
_MEASURE_WORDS |= {"age", "depth", "height", "width", "length", "distance", "position", "angle", "dose"}
_TIME_WORDS = {"timestamp", "ts", "time", "datetime", "date", "epoch", "unix", "unixtime", "at"}
_TIME_WORDS |= {"created", "updated"}
_UNIX_SECONDS = (6e8, 4.2e9)  # from 1989 to 2103
_FEWEST_COUNTED, _LONGEST_RUN = 10, 5000


def is_identifier(name: str, values: Array, n_rows: int) -> bool:
    """`values` are the numbers in some of `n_rows` rows, in their order. A column of text has none."""
    words = words_of(name)
    if _WRITTEN_INDEX.fullmatch(name.strip()):
        return True
    if not len(values):
        return _names_an_id(words)
    if (np.rint(values) != values).any():  # such as an inner diameter, or a price index
        return False
    if _names_an_id(words) or (_names_a_long_number(words) and values.min() >= _LEAST_LONG):
        return True
    if _names_a_serial(name):
        return bool((values[1:] > values[:-1]).all()) or counts_rows(np, values)
    if not may_count_rows(name, values):
        return False
    if not _is_in_order(values):
        return counts_rows(np, values)
    # Years and wavelengths go in order too, but neither start at 0 or 1 nor go on for so long.
    return bool(values.max() <= n_rows or _LONGEST_RUN < np.ptp(values) < n_rows)


def may_count_rows(name: str, values: Array) -> bool:
    """What holds of any ten rows of a counter, in whatever order they are."""
    if len(values) < _FEWEST_COUNTED or names_a_measure(name):
        return False
    is_whole = bool(((values >= 0) & (np.rint(values) == values)).all())
    return is_whole and len(np.unique(values)) == len(values)


def _is_in_order(values: Array) -> bool:
    return bool((values[1:] > values[:-1]).all() or (values[1:] < values[:-1]).all())


def resembles_identifier(name: str, values: Array) -> bool:
    """For a column that `is_identifier` let pass, as it may be a measure."""
    return _names_an_id(words_of(name)) or (may_count_rows(name, values) and _is_in_order(values))


def is_timestamp(name: str, values: Array) -> bool:
    """Named as one, and either Unix time, from seconds to nanoseconds, or a date such as 20240131."""
    if _TIME_WORDS.isdisjoint(words_of(name)) or not len(values):
        return False
    spans = [np.multiply(_UNIX_SECONDS, 1000**power) for power in range(4)]
    is_date = (values % 100 <= 31).all() and (values % 10_000 <= 1231).all()
    spans += [(19_000_101, 21_001_231)] if is_date else []
    return any(low <= values.min() and values.max() <= high for low, high in spans)


def is_suspect(name: str) -> bool:
    """Whether the name calls for a look at the values. Under any other, only a counter is left out."""
    words = words_of(name)
    is_written = _WRITTEN_INDEX.fullmatch(name.strip()) is not None
    names_a_thing = _names_an_id(words) or _names_a_long_number(words) or _names_a_serial(name)
    return is_written or names_a_thing or not _TIME_WORDS.isdisjoint(words)


def names_a_measure(name: str) -> bool:
    return not _MEASURE_WORDS.isdisjoint(words_of(name))


def counts_rows(xp: Any, numbers: Array) -> bool:
    """Whole numbers with no repeat, in a range so narrow that chance would give ten of them."""
    lowest, highest, n_rows = float(numbers.min()), float(numbers.max()), len(numbers)
    if not (lowest.is_integer() and highest.is_integer() and n_rows - 1 <= highest - lowest < n_rows**2 / 20):
        return False
    return bool((xp.rint(numbers) == numbers).all()) and len(xp.unique(numbers)) == n_rows


def _names_an_id(words: list[str]) -> bool:
    if words in (["index"], ["row", "index"]):  # but not heat_index
        return True
    first, last = words[:1], "".join(words[-1:])
    return last in _ID_WORDS or bool(_JOINED_ID.fullmatch(last)) or (first == ["id"] and last not in LENGTHS)


def _names_a_long_number(words: list[str]) -> bool:
    return _LONG_NUMBER.fullmatch(" ".join(words)) is not None


def _names_a_serial(name: str) -> bool:
    words = words_of(name)
    return name.strip().endswith(("#", "№")) or not _SERIAL_WORDS.isdisjoint(words[-1:]) or words in _PEOPLE
