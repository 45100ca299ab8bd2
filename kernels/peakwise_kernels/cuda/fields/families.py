"""The catalog's entries for `Fields`."""

from ..family import Family, looped

_REDUCERS = ("Potentials", "HighestPerLabel")
FAMILIES = {
    "fields": Family(
        looped("scan_leaves", _REDUCERS, "{threads}") | looped("walk_tree", _REDUCERS, "{threads}")
    )
}
