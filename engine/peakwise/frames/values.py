"""What counts as one category, and which of a fit's categories a new value is."""

import contextlib
import datetime
import re
from collections.abc import Iterable
from decimal import Decimal
from numbers import Real
from typing import TypeAlias

import numpy as np

from peakwise_kernels import Array, move

Value: TypeAlias = str | float | None  # None is missing

_MISSING_TYPES = ("NAType", "NaTType", "MaskedConstant")
_MOMENT, _MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d:\d\d))?"), "00:00:00"
_WORDS: dict[str, Value] = {"true": True, "false": False} | dict.fromkeys(["?", "na", "n/a", "nan", "null"])


def plain(value: object) -> Value:
    """Text, a number or None, so that a model holds nothing of the library that its table came from."""
    if isinstance(value, str):
        return str.__str__(value) or None
    if isinstance(value, np.datetime64):
        value = value.astype("M8[us]")
    if isinstance(value, np.float32 | np.float16):
        value = float(str(value))  # the 1.1 that was meant, not 1.100000023841858
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or type(value).__name__ in _MISSING_TYPES:
        return None
    if isinstance(value, int):
        return value if isinstance(value, bool) else int(value)
    if isinstance(value, Real | Decimal):
        return float(value) if value == value else None
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace") or None
    return str(value).removesuffix(f" {_MIDNIGHT}") if isinstance(value, datetime.datetime) else str(value)


def plain_values(values: Array) -> list[Value]:
    values = move(values, None)
    if values.dtype.kind in "biu":
        return list(values.tolist())
    return list(map(plain, values.tolist() if values.dtype.kind in "US" else values))


def in_order(values: Iterable[Value]) -> list[Value]:
    """The distinct values: numbers, then text, then None."""
    distinct = dict.fromkeys(values)
    numbers = sorted(value for value in distinct if isinstance(value, int | float))
    texts = sorted(value for value in distinct if isinstance(value, str))
    return [*numbers, *texts, *([None] if None in distinct else [])]


def missing_code(categories: list[Value]) -> int:
    """It has a code even if the fit saw none. The next code is that of unseen values."""
    return len(categories) - (categories[-1] is None)


def read_text(text: str) -> Value:
    """The number, truth value or gap that the text spells, or else the text."""
    if "_" not in text and text.lower() not in _WORDS:  # Python would read 2024_01 as 202401
        for number in (int, float):
            with contextlib.suppress(ValueError):
                return plain(number(text))
    return _WORDS.get(text.lower(), text)


def find_codes(categories: list[Value], values: list[Value]) -> list[int]:
    """Each value's code, and last that of a missing one.

    One file holds "1.50" and "true" where its copy in another format holds 1.5 and True, so text matches
    what it spells. Two texts match only if they are equal: 007 is not 7.
    """
    missing = missing_code(categories)
    codes = {value: code for code, value in enumerate(categories)}
    values = [*values, None]
    if not isinstance(categories[missing - 1], str):
        values = [read_text(value) if isinstance(value, str) else value for value in values]
    elif any(not isinstance(value, str) and value not in codes for value in values):
        codes = _spelled_codes(categories, only_gaps=all(isinstance(v, str | None) for v in values)) | codes
    codes.setdefault(None, missing)
    return [codes[value] if value in codes else _find_moment(codes, value, missing + 1) for value in values]


def _find_moment(codes: dict[Value, int], value: Value, unseen: int) -> int:
    """Each format has its own way to write a date and a time."""
    if not (isinstance(value, str) and (found := _MOMENT.fullmatch(value))):
        return unseen
    day, time = found[1], found[2] or _MIDNIGHT
    spellings = [f"{day} {time}", f"{day}T{time}", *([day] if time == _MIDNIGHT else [])]
    return next((codes[text] for text in spellings if text in codes), unseen)


def _spelled_codes(categories: list[Value], *, only_gaps: bool) -> dict[Value, int]:
    codes: dict[Value, int] = {}
    has_words = False
    for code, text in enumerate(categories):
        if not isinstance(text, str):
            continue
        if isinstance(value := read_text(text), str):
            if only_gaps:
                return {}
            has_words = True
        elif value not in codes or str(value) == text:
            codes[value] = code
    if has_words:  # among words, NA may well be an answer
        codes.pop(None, None)
    return codes
