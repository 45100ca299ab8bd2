// The whole distance matrix. A warp fills one tile, so a matrix of any shape keeps the device busy.
#pragma once
#include "tiles.cuh"

// Fills the rows of the leaves from `first_leaf` to `stop_leaf`. With `is_symmetric`, each tile below
// the diagonal is measured once and written twice.
template <class T, int THREADS>
__global__ void __launch_bounds__(THREADS, 1)
    fill_matrix(Measure<T> measure, Points<T> rows, Points<T> columns, int first_leaf, int stop_leaf,
                int is_symmetric, T* distances) {
  // The spare value puts a tile's rows and its columns alike into different banks.
  constexpr int STRIDE = LEAF + 1;
  SHARED(T, tiles, THREADS * STRIDE);
  const int64 warp = thread_number() / WARP;
  const int leaf = first_leaf + int(warp / columns.n_leaves()), column_leaf = int(warp % columns.n_leaves());
  const int lane = threadIdx.x % WARP, top = leaf * LEAF, left = column_leaf * LEAF;
  const bool is_measured = leaf < stop_leaf && !(is_symmetric && left > top);
  T* const tile = tiles + (threadIdx.x - lane) * STRIDE;

  if (is_measured) {
    Reduced<T> sums[LEAF] = {};
    measure_leaf(measure, columns[left + lane], rows, leaf, sums);
#pragma unroll
    for (int i = 0; i < LEAF; ++i) tile[i * STRIDE + lane] = sums[i].value;
#pragma unroll 4
    for (int i = 0; i < LEAF; ++i) {
      const T distance = tile[i * STRIDE + lane] = measure.distance({tile[i * STRIDE + lane]});
      if (top + i < rows.count && left + lane < columns.count) {
        distances[int64(top + i) * columns.count + left + lane] = distance;
      }
    }
  }
  __syncwarp();
  if (is_measured && is_symmetric && left < top && top + lane < rows.count) {
    for (int i = 0; i < LEAF; ++i)
      distances[int64(left + i) * rows.count + top + lane] = tile[lane * STRIDE + i];
  }
}
