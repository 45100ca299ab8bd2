"""The catalog's entries for `Categories`."""

from ..family import Family

_CODE_TYPES = {"uint8": "unsigned char", "int32": "int"}
_TEMPLATES = {
    **{
        kernel: f"{kernel}<{{}}>"
        for kernel in (
            "tally",
            "row_sums",
            "mark_sums",
            "best_clusters",
            "mark_neighbors",
            "most_neighbors",
        )
    },
    "nearest_modes": "nearest_patterns<{}, int>",
    "nearest_prototypes": "nearest_patterns<{}, double>",
}
_KERNELS = {
    f"{kernel} of {dtype} codes": template.format(c_type)
    for kernel, template in _TEMPLATES.items()
    for dtype, c_type in _CODE_TYPES.items()
}
FAMILIES = {"categories": Family(_KERNELS | {"count_links": "count_links"}, dtypes=("float64",))}
