"""The one list of kernels, which the launcher, the NVRTC check and the emulator all read.

A *family* is one .cu file. It is compiled, and checked on first use, once for each type of point and,
if it measures distances, for each metric.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..metric import MetricName
from .categories import families as categories
from .covers import families as covers
from .family import Family, looped, typed
from .fields import families as fields
from .lists import families as lists
from .memberships import families as memberships

SOURCE = Path(__file__).with_name("source")
# The CPU fuses no multiply-add either.
OPTIONS = ("--std=c++17", "--fmad=false")
FILTERED_REDUCERS = ("Nearest", "WeightWithin", "HighestForeign", "Links")
PRUNING_REDUCERS = (*FILTERED_REDUCERS, "GaussianSum")

_C_TYPES = {"float32": "float", "float64": "double"}
C_METRICS: dict[MetricName, str] = {
    "euclidean": "Euclidean",
    "sqeuclidean": "Scaled",
    "cosine": "Scaled",
    "haversine": "Arc",
    "periodic": "Periodic",
    "manhattan": "Manhattan",
    "chebyshev": "Chebyshev",
}
_FILTER_TILING = "{filter_threads}, {leaves}, {steps}, {stages}"
_TENSOR_CORES = 80
_INCLUDE = re.compile(r'#include "(.+)"')


class Tiling(NamedTuple):
    """The template parameters that decide speed, and never results."""

    threads: int = 64  # per block of the tile loop
    filter_threads: int = 128
    leaves: int = 4  # per tile of the filter: at most 4
    steps: int = 4  # of 16 columns, per stage of its pipeline
    stages: int = 3


FAMILIES = {
    "rows": Family(typed("hash_rows", "link_equal_rows", "neighbor_distances", "listed_parents")),
    "basins": Family(typed("log_spreads", "list_means", "uphill_links", "count_crossings", "list_crossings")),
    "communities": Family(typed("majority_labels", "shared_neighbors")),
    "labels": Family(
        {"sum_runs": "combine_runs<Sum>", "max_runs": "combine_runs<Maximum>"}, dtypes=("float64",)
    ),
    "sets": Family({kernel: kernel for kernel in ("merge_sets", "find_roots")}, dtypes=("float64",)),
    "searches": Family(
        typed("choose_columns", "make_split_keys", "nearest_listed")
        | looped("scan_leaves", (*PRUNING_REDUCERS, "ClusterMeans"), "{threads}")
        | {"fill_matrix": "fill_matrix<{T}, {threads}>"}
        | looped("walk_tree", PRUNING_REDUCERS, "{threads}")
    ),
    "filter": Family(
        typed("make_sketch") | looped("scan_filtered", FILTERED_REDUCERS, _FILTER_TILING),
        capability=_TENSOR_CORES,
    ),
    "linkage": Family(typed("renew_links", "nearest_in_matrix", "merge_in_matrix")),
    "partners": Family(
        looped("scan_leaves", ("Partner",), "{threads}") | looped("walk_tree", ("Partner",), "{threads}")
    ),
    "filtered_partners": Family(
        looped("scan_filtered", ("Partner",), _FILTER_TILING), capability=_TENSOR_CORES
    ),
    "cells": Family(looped("scan_cells", ("Nearest",), "{threads}")),
    "centers": Family(
        typed("measure_own", "sum_pieces", "measure_costs")
        | looped("scan_leaves", ("Closest", "Trials"), "{threads}")
    ),
    "filtered_centers": Family(
        {"guess_centers": f"guess_centers<{_FILTER_TILING}>"}
        | looped("scan_filtered", ("Closest",), _FILTER_TILING),
        capability=_TENSOR_CORES,
    ),
    **fields.FAMILIES,
    **lists.FAMILIES,
    **categories.FAMILIES,
    **memberships.FAMILIES,
    **covers.FAMILIES,
}
_PARTS = {
    "linking": ("linkage", "partners", "filtered_partners"),
    "fields": fields.FAMILIES,
    "lists": lists.FAMILIES,
    "categories": categories.FAMILIES,
    "memberships": memberships.FAMILIES,
    "covers": covers.FAMILIES,
}
PART_OF = {family: part for part, families in _PARTS.items() for family in families}
FAMILY_OF = {kernel: name for name, family in FAMILIES.items() for kernel in family.kernels}


class Unit(NamedTuple):
    """What is compiled as one."""

    family: str
    dtype: str
    tiling: Tiling = Tiling()
    metric: MetricName = "euclidean"

    def expressions(self) -> dict[str, str]:
        fields: dict[str, Any] = {"T": _C_TYPES[self.dtype], **self.tiling._asdict()}
        return {kernel: name.format(**fields) for kernel, name in FAMILIES[self.family].kernels.items()}

    def source(self) -> str:
        return f"#define METRIC {C_METRICS[self.metric]}\n" + read_source(SOURCE / f"{self.family}.cu")


def units(capability: int) -> list[Unit]:
    """Everything that a card of this compute capability runs under the Euclidean metric."""
    return [
        Unit(name, dtype)
        for name, family in FAMILIES.items()
        if capability >= family.capability
        for dtype in family.dtypes
    ]


def read_source(path: Path) -> str:
    """A file with its headers pasted in, so that CuPy's cache of compiled kernels sees them change."""
    seen = set()

    def lines(file: Path) -> Iterator[str]:
        seen.add(file)
        yield f'#line 1 "{file.name}"'
        for number, line in enumerate(file.read_text(encoding="ascii").splitlines(), start=1):
            if include := _INCLUDE.fullmatch(line):
                if SOURCE / include[1] not in seen:
                    yield from lines(SOURCE / include[1])
                yield f'#line {number + 1} "{file.name}"'
            else:
                yield "" if line == "#pragma once" else line

    return "\n".join(lines(path)) + "\n"
