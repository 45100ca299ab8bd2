"""The catalog's entries for `Categories`."""

from ..family import Family

FAMILIES: dict[str, Family] = {}
