"""Finds the queries whose cone takes in rows of a cell, and how far out from its centre.

A row at distance r from a centre that is a from the query would be a² + r² - 2 a r cosine away, squared.
That is within the last distance t for r up to a cosine + √(t² - a² (1 - cosine²)).
"""

import math
from typing import NamedTuple, cast

import numpy as np

from ...backend import Array, Cone
from ..jit import inlined
from ..machine import LANES
from ..vectors import bits, count_bits, full_like, load, lowest_bit, peek, poke
from .index import PANEL, CellIndex, Stored
from .scan import QUAD, Block, exact_square, filter_panel, last_square, round_visitors

_NO_CONE = -1.0
_STRIDE = 32  # queries whose marks are read together


class Outreach(NamedTuple):
    cosine: float
    centers: Stored
    radii: Array
    lowest_keys: Array
    highest_keys: Array
    marks: Array  # (panels of centres, queries): a bit for each cell that the cone may touch
    marked: Array  # queries, for one cell
    limits: Array  # theirs on the radius
    edges: Array  # the least radius in each panel of that cell
    places: Array  # for sorting those by the panels that they search


def prepare_outreach(cone: Cone | None, stored: Stored, n_queries: int) -> Outreach:
    """Without a cone it is empty, and of the same type."""
    if cone is None:
        none, no_radii = np.empty(0, np.int32), np.empty(0, stored.rows.dtype)
        return Outreach(_NO_CONE, stored, no_radii, none, none, none[None], none, no_radii, no_radii, none)
    centers = cast(CellIndex, cone.centers).stored
    most_panels = np.diff(stored.first_panels).max()
    return Outreach(
        float(cone.cosine),
        centers,
        np.ascontiguousarray(cone.radii, stored.rows.dtype),
        np.ascontiguousarray(cone.lowest_keys, np.int32),
        np.ascontiguousarray(cone.highest_keys, np.int32),
        np.zeros((len(centers.panels), n_queries + _STRIDE), np.int32),
        np.empty(n_queries, np.int32),
        np.empty(n_queries, stored.rows.dtype),
        np.empty(most_panels + LANES, stored.rows.dtype),
        np.empty(most_panels + 1, np.int32),
    )


@inlined
def mark_cells(outreach: Outreach, block: Block) -> None:
    """The filter rules out the centres that are too far for the root to exist."""
    marks, n_queries, sine_squared = outreach.marks, len(block.queries), 1 - outreach.cosine**2
    for query in range(n_queries):
        block.visitors[query] = query
    for first in range(0, n_queries if sine_squared > 0 else 0, QUAD):
        round_visitors(outreach.centers, block, 0, first, min(QUAD, n_queries - first), sine_squared**-0.5)
        for panel in range(len(marks)):
            passing = filter_panel(outreach.centers, block, panel)
            for member in range(min(QUAD, n_queries - first)):
                poke(marks, panel * marks.shape[1] + first + member, passing[member])
    for panel in range(0 if sine_squared > 0 else len(marks)):
        for query in range(n_queries):
            marks[panel, query] = -1
    for query in range(n_queries):
        for slot in range(block.probes.shape[1]):
            cell = block.probes[query, slot]
            if cell >= 0:
                marks[cell // PANEL, query] &= ~(1 << cell % PANEL)


@inlined
def _count_within(values: Array, count: int, limit: float) -> int:
    """Quicker than a bisection, whose branches cannot be foreseen."""
    within = 0
    for at in range(0, count, LANES):
        within += count_bits(bits(load(values, at) <= full_like(values, limit)))
    return within


@inlined
def _list_marked(outreach: Outreach, n_queries: int, cell: int) -> int:
    marks, count = outreach.marks, 0
    bit, first = full_like(marks, 1 << cell % PANEL), cell // PANEL * marks.shape[1]
    for start in range(0, n_queries, _STRIDE):
        chosen = 0
        for at in range(0, _STRIDE, LANES):
            chosen |= bits(load(marks, first + start + at) & bit == bit) << at
        while chosen:
            poke(outreach.marked, count, start + lowest_bit(chosen))
            chosen &= chosen - 1
            count += 1
    return count


@inlined
def list_cone_visitors(outreach: Outreach, stored: Stored, block: Block, cell: int) -> int:
    """Sets their depths, lists them deepest first, and returns their number.

    In one loop, each query would wait for the long chain of steps that places the one before.
    """
    marked, limits, places, cosine = outreach.marked, outreach.limits, outreach.places, outreach.cosine
    start, size = stored.starts[cell], stored.starts[cell + 1] - stored.starts[cell]
    lowest, highest = outreach.lowest_keys[cell], outreach.highest_keys[cell]
    n_panels, n_marked, count = (
        (size + PANEL - 1) // PANEL,
        _list_marked(outreach, len(block.queries), cell),
        0,
    )
    for at in range(n_marked):
        poke(limits, at, exact_square(block.queries, peek(marked, at), stored.centers, cell))
    for at in range(n_marked):
        query, squared = peek(marked, at), peek(limits, at)
        room = last_square(block, query) - squared * (1 - cosine * cosine)
        is_open = (lowest < peek(block.skip_from, query)) | (highest > peek(block.skip_to, query))
        poke(limits, at, cosine * math.sqrt(squared) + math.sqrt(room) if is_open & (room >= 0) else -1.0)
    for at in range(n_marked):
        query, limit = peek(marked, at), peek(limits, at)
        poke(marked, count, query)
        poke(limits, count, limit)
        count += peek(outreach.radii, start) <= limit
    if count == 0:
        return 0
    for at in range(n_panels + LANES):
        poke(outreach.edges, at, peek(outreach.radii, start + at * PANEL) if at < n_panels else np.nan)
    for at in range(count):
        depth = _count_within(outreach.edges, n_panels, peek(limits, at))
        poke(block.depths, peek(marked, at), min(depth * PANEL, size))
    for at in range(n_panels + 1):
        poke(places, at, 0)
    for at in range(count):
        places[n_panels - (peek(block.depths, peek(marked, at)) - 1) // PANEL] += 1
    for at in range(n_panels):
        places[at + 1] += places[at]
    for at in range(count):
        query = peek(marked, at)
        unsearched = n_panels - 1 - (peek(block.depths, query) - 1) // PANEL
        poke(block.visitors, peek(places, unsearched), query)
        places[unsearched] += 1
    return count
