"""The catalog's entries for `Memberships`."""

from ..family import Family, typed

FAMILIES = {
    "memberships": Family(typed("share_rows", "sum_shares")),
    "projected": Family({"nearest_projected": "nearest_projected"}, dtypes=("float64",)),
}
