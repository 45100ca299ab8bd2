"""The catalog's entries for `Memberships`."""

from ..family import Family

FAMILIES: dict[str, Family] = {}
