"""The catalog's entries for `Fields`."""

from ..family import Family

FAMILIES: dict[str, Family] = {}
