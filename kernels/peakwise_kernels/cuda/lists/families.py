"""The catalog's entries for `Lists`."""

from ..family import Family, looped, typed

FAMILIES = {
    "lists": Family(
        typed("mutual", "highest_listed", "first_above", "join_listed", "shared_similarity")
        | typed("mark_named", "count_foreign_labels", "list_foreign_labels")
        | typed("uniform_reach", "shell_corrections", "strike_rivals", "facing_labels")
    ),
    "denser": Family(
        looped("scan_leaves", ("CheapestDenser",), "{threads}")
        | looped("walk_tree", ("CheapestDenser",), "{threads}")
    ),
}
