"""The catalog's entries for `Lists`."""

from ..family import Family

FAMILIES: dict[str, Family] = {}
