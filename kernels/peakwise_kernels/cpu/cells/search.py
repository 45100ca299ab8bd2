"""Takes a block of queries through their cells, cell by cell, so that each cell is read once."""

import numpy as np

from ...backend import Array, Cone, Graph
from .. import metrics
from ..jit import inlined, kernel
from ..machine import LANES
from ..metrics import Measure, measure_for
from ..panels import aligned
from ..pool import Pool
from ..vectors import load, peek, poke, store
from .cone import Outreach, list_cone_visitors, mark_cells, prepare_outreach
from .index import CellIndex, Stored, pad_columns
from .residuals import BYTES_PER_WORD
from .scan import N_TERMS, QUAD, Block, fetch_query, visit

# A block is large enough to share each cell's trip from memory, and small enough for Ctrl-C.
_MOST_QUERIES, _FEWEST_QUERIES, _PRODUCTS_PER_BLOCK = 4096, 32, 1 << 36
_CONE_PARTS = 16  # a cone is reckoned to take in one of so many parts of the rows
# Every query's first probe goes first: that tightens its limit for the others.
_FIRST_PROBE, _OTHER_PROBES, _CONE = range(3)


def nearest_in_cells(
    index: CellIndex,
    points: Array,
    probes: Array,
    keys: Array,
    skip_from: Array,
    skip_to: Array,
    k: int,
    cone: Cone | None,
    pool: Pool,
) -> Graph:
    stored, dtype = index.stored, index.stored.rows.dtype
    (n_cells, width), measure = stored.centers.shape, measure_for(index.metric, dtype)
    graph = Graph(np.empty((len(points), k), dtype), np.empty((len(points), k), np.int32))
    keys = np.ascontiguousarray(keys, np.int32)

    def search(start: int, stop: int) -> None:
        lists = stop - start, 1 + -(-k // LANES) * LANES
        # Copies are writable and contiguous, whatever they were made from: one kind for numba to compile.
        named, first_skipped, last_skipped = (
            np.array(each[start:stop], np.int32, order="C") for each in (probes, skip_from, skip_to)
        )
        block = Block(
            pad_columns(points[start:stop]),
            named,
            keys,
            first_skipped,
            last_skipped,
            k,
            np.full(lists, np.inf, dtype),
            np.full(lists, -1, f"i{dtype.itemsize}"),
            np.empty(named.size, np.int32),
            np.empty(stop - start, np.int32),
            aligned((QUAD, width // BYTES_PER_WORD), np.int32),
            np.empty(N_TERMS, dtype),
        )
        block.best[:, 0] = 0
        outreach = prepare_outreach(cone, stored, stop - start)
        _search_block(stored, block, outreach, np.empty(n_cells + 1, np.int64), measure)
        graph.distances[start:stop] = block.best[:, 1 : k + 1]
        graph.indices[start:stop] = block.best_keys[:, 1 : k + 1]

    products = (probes.shape[1] + (n_cells // _CONE_PARTS if cone else 0)) * stored.rows.size // n_cells
    size = min(_MOST_QUERIES, _PRODUCTS_PER_BLOCK // products, -(-len(points) // (2 * pool.n_threads)))
    pool.run(search, len(points), max(size, _FEWEST_QUERIES))
    return graph


@inlined
def _list_visitors(block: Block, ends: Array, first: int, stop: int) -> None:
    """A counting sort of the queries by the cells in these columns of their probes."""
    probes = block.probes
    for cell in range(len(ends)):
        ends[cell] = 0
    for query in range(len(probes)):
        for slot in range(first, stop):
            ends[probes[query, slot] + 1] += probes[query, slot] >= 0
    for cell in range(1, len(ends)):
        ends[cell] += ends[cell - 1]
    for query in range(len(probes)):
        for slot in range(first, stop):
            cell = probes[query, slot]
            if cell >= 0:
                poke(block.visitors, peek(ends, cell), query)
                ends[cell] += 1


@kernel
def _search_block(stored: Stored, block: Block, outreach: Outreach, ends: Array, measure: Measure) -> None:
    for stage in range(_CONE + (outreach.cosine >= 0)):
        if stage == _CONE:
            mark_cells(outreach, block)
        else:
            _list_visitors(block, ends, stage, 1 if stage == _FIRST_PROBE else block.probes.shape[1])
        end = 0
        for cell in range(len(stored.centers)):
            if stage == _CONE:
                begin, end = 0, list_cone_visitors(outreach, stored, block, cell)
            else:
                begin, end = end, ends[cell]
                for at in range(begin, end):
                    block.depths[block.visitors[at]] = stored.starts[cell + 1] - stored.starts[cell]
            for first in range(begin, end, QUAD):
                for at in range(first + QUAD, min(first + 2 * QUAD, end)):
                    fetch_query(block, peek(block.visitors, at))
                visit(stored, block, cell, first, min(QUAD, end - first))
    stride = block.best.shape[1]
    for query in range(len(block.queries)):
        for at in range(query * stride + 1, (query + 1) * stride, LANES):
            store(block.best, at, metrics.distance(measure, load(block.best, at)))
