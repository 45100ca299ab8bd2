"""The catalog's entries for `Covers`."""

from ..family import Family, looped

FAMILIES = {"covers": Family(looped("walk_tree", ("CoverCount",), "{threads}"), dtypes=("float64",))}
