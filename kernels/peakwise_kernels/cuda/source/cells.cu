// Searches the cells that each query names.
#include "reducers/nearest.cuh"
#include "tiles.cuh"

constexpr int NO_CELL = 0x7fffffff;

struct Probes {
  const int* cells;   // (queries, count), ascending, so that NO_CELL comes last
  int count;
  const int* starts;  // per cell: its first row
};

// A warp goes through all the cells that its queries name, lowest first, so that the lanes which want one
// share its loads. Queries of one cell name mostly the same ones.
template <class R, int THREADS, class T = typename R::Real>
__global__ void __launch_bounds__(THREADS, 1)
    scan_cells(R reducer, Points<T> queries, Batch batch, Points<T> rows, Probes probes) {
  SHARED(Reduced<T>, tiles, LEAF * THREADS);
  Search<R> search(reducer, queries, batch);
  const int* named = probes.cells + int64(batch.query()) * probes.count;
  int slot = search.is_active ? 0 : probes.count;
  while (true) {
    const int own = slot < probes.count ? named[slot] : NO_CELL;
    int cell = own;
    for (int step = 1; step < WARP; step *= 2) cell = lesser(cell, from_partner(cell, step));
    if (cell == NO_CELL) break;
    const int start = probes.starts[cell], stop = probes.starts[cell + 1];
    for (int first = start - start % LEAF; first < stop; first += LEAF) {
      const unsigned from_start = ALL_LANES << greater(start - first, 0);
      const unsigned to_stop = ALL_LANES >> greater(first + LEAF - stop, 0);
      if (own == cell) fold_leaf<THREADS>(search, rows, first / LEAF, tiles + threadIdx.x, from_start & to_stop);
      __syncwarp();
    }
    slot += own == cell;
  }
  search.finish();
}
