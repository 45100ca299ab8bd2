// Searches the cells that each query names, and the rows of other cells that its cone takes in.
#include "reducers/nearest.cuh"
#include "tiles.cuh"

constexpr int NO_CELL = 0x7fffffff;

struct Probes {
  const int* cells;   // (queries, count), ascending, so that NO_CELL comes last
  int count;
  const int* starts;  // per cell: its first row
};

// See `Cone` in backend.py. Without one there are no centres.
template <class T>
struct Cone {
  double cosine;
  Points<T> centers;
  const T* radii;          // per row
  const int* lowest_keys;  // per cell
  const int* highest_keys;

  // How far from this cell's centre a row may lie; negative if none will do.
  template <class R>
  INLINE T radius(const Search<R>& search, int cell) const {
    if (lowest_keys[cell] >= search.state.skip_from && highest_keys[cell] <= search.state.skip_to) return -1;
    const Point<T> center = centers[cell];
    T squared = 0;
    for (int column = 0; column < centers.n_columns; ++column) {
      const T difference = search.query[column] - center[column];
      squared += difference * difference;
    }
    const T room = search.reach().value - squared * T(1 - cosine * cosine);
    return room < 0 ? T(-1) : T(cosine) * root_rounded(squared) + root_rounded(room);
  }
};

// A warp goes through all the cells that its queries name, lowest first, so that the lanes which want one
// share its loads. Queries of one cell name mostly the same ones. Then it goes through the cone's.
template <class R, int THREADS, class T = typename R::Real>
__global__ void __launch_bounds__(THREADS, 1)
    scan_cells(R reducer, Points<T> queries, Batch batch, Points<T> rows, Probes probes, Cone<T> cone) {
  SHARED(Reduced<T>, tiles, LEAF * THREADS);
  Search<R> search(reducer, queries, batch);
  const int* named = probes.cells + int64(batch.query()) * probes.count;
  for (int in_cone = 0; in_cone < 2; ++in_cone) {
    int slot = search.is_active ? 0 : probes.count;
    for (int turn = 0; !in_cone || turn < cone.centers.count; ++turn) {
      const int own = slot < probes.count ? named[slot] : NO_CELL;
      int cell = in_cone ? turn : own;
      for (int step = 1; step < WARP && !in_cone; step *= 2) cell = lesser(cell, from_partner(cell, step));
      if (cell == NO_CELL) break;
      slot += own == cell;
      const T radius = in_cone && search.is_active && own != cell ? cone.radius(search, cell) : T(-1);
      const int start = probes.starts[cell], stop = probes.starts[cell + 1];
      for (int first = start - start % LEAF; first < stop; first += LEAF) {
        const bool wants = in_cone ? cone.radii[greater(first, start)] <= radius : own == cell;
        if (!any_lane(wants)) break;
        const unsigned from_start = ALL_LANES << greater(start - first, 0);
        const unsigned to_stop = ALL_LANES >> greater(first + LEAF - stop, 0);
        if (wants) fold_leaf<THREADS>(search, rows, first / LEAF, tiles + threadIdx.x, from_start & to_stop);
      }
    }
  }
  search.finish();
}
