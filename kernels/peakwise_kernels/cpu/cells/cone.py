"""Finds the queries whose cone takes in rows of a cell, and how far out from its centre.

A row at distance r from a centre that is a from the query would be a² + r² - 2 a r cosine away, squared.
That is within the last distance t for r up to a cosine + √(t² - a² (1 - cosine²)).
"""

import math
from typing import NamedTuple, cast

import numpy as np

from ...backend import Array, Cone
from ..jit import inlined
from ..vectors import peek, poke
from .index import PANEL, CellIndex, Stored
from .scan import QUAD, Block, exact_square, filter_panel, last_square, round_visitors

_NO_CONE = -1.0


class Outreach(NamedTuple):
    cosine: float
    centers: Stored
    radii: Array
    lowest_keys: Array
    highest_keys: Array
    marks: Array  # (panels of centres, queries): a bit for each cell that the cone may touch
    marked: Array  # queries, for one cell
    places: Array  # for sorting those by the panels that they search


def prepare_outreach(cone: Cone | None, stored: Stored, n_queries: int) -> Outreach:
    """Without a cone it is empty, and of the same type."""
    if cone is None:
        none = np.empty(0, np.int32)
        return Outreach(_NO_CONE, stored, stored.rows[:0, 0].copy(), none, none, none[None], none, none)
    centers = cast(CellIndex, cone.centers).stored
    return Outreach(
        float(cone.cosine),
        centers,
        np.ascontiguousarray(cone.radii, stored.rows.dtype),
        np.ascontiguousarray(cone.lowest_keys, np.int32),
        np.ascontiguousarray(cone.highest_keys, np.int32),
        np.empty((len(centers.panels), n_queries + QUAD), np.int32),
        np.empty(n_queries + 1, np.int32),
        np.empty(np.diff(stored.first_panels).max() + 1, np.int32),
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
            for member in range(QUAD):
                poke(marks, panel * marks.shape[1] + first + member, passing[member])
    for at in range(0 if sine_squared > 0 else marks.size):
        poke(marks, at, -1)
    for query in range(n_queries):
        for slot in range(block.probes.shape[1]):
            cell = block.probes[query, slot]
            if cell >= 0:
                marks[cell // PANEL, query] &= ~(1 << cell % PANEL)


@inlined
def _panels_within(radii: Array, start: int, n_panels: int, radius: float) -> int:
    """Of a cell whose first panel starts within the radius, how many do."""
    last = 0
    while n_panels > 1:
        half = n_panels >> 1
        last += half * (peek(radii, start + (last + half) * PANEL) <= radius)
        n_panels -= half
    return last + 1


@inlined
def list_cone_visitors(outreach: Outreach, stored: Stored, block: Block, cell: int) -> int:
    """Sets their depths, lists them deepest first, and returns their number."""
    marked, places, cosine = outreach.marked, outreach.places, outreach.cosine
    start, size = stored.starts[cell], stored.starts[cell + 1] - stored.starts[cell]
    lowest, highest = outreach.lowest_keys[cell], outreach.highest_keys[cell]
    n_panels, first, bit = (size + PANEL - 1) // PANEL, cell // PANEL * outreach.marks.shape[1], cell % PANEL
    n_marked = count = 0
    for query in range(len(block.queries)):
        poke(marked, n_marked, query)
        n_marked += peek(outreach.marks, first + query) >> bit & 1
    for at in range(n_panels + 1):
        poke(places, at, 0)
    for at in range(n_marked):
        query = peek(marked, at)
        squared = exact_square(block.queries, query, stored.centers, cell)
        room = last_square(block, query) - squared * (1 - cosine * cosine)
        radius = cosine * math.sqrt(squared) + math.sqrt(max(room, 0.0))
        is_open = (lowest < peek(block.skip_from, query)) | (highest > peek(block.skip_to, query))
        poke(marked, count, query)
        is_visitor = is_open & (room >= 0) & (peek(outreach.radii, start) <= radius)
        depth = _panels_within(outreach.radii, start, n_panels, radius)
        poke(block.depths, query, min(depth * PANEL, size))
        places[n_panels + 1 - depth] += is_visitor
        count += is_visitor
    for at in range(n_panels):
        places[at + 1] += places[at]
    for at in range(count):
        query = peek(marked, at)
        unsearched = n_panels - (peek(block.depths, query) + PANEL - 1) // PANEL
        poke(block.visitors, peek(places, unsearched), query)
        places[unsearched] += 1
    return count
