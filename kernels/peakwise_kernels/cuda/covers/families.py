"""The catalog's entries for `Covers`."""

from ..family import Family

FAMILIES: dict[str, Family] = {}
