// Building the kd-tree, and searching without tensor cores.
#include "listed.cuh"
#include "matrix.cuh"
#include "reducers/all.cuh"
#include "tiles.cuh"

// Both kernels below see `order` as runs of `1 << run_bits` rows, each a node that is about to be halved.

// One thread for each run finds the widest column of a sample.
template <class T>
__global__ void choose_columns(const T* X, int n_rows, int n_columns, const int* order, int run_bits,
                               int* columns) {
  constexpr int SAMPLE = 32;
  const int64 run = thread_number(), start = run << run_bits;
  if (start >= n_rows) return;
  const int64 size = lesser(int64(1) << run_bits, n_rows - start);
  T widest = -1;
  for (int column = 0; column < n_columns; ++column) {
    T low = T(infinity()), high = -low;
#pragma unroll 8
    for (int i = 0; i < SAMPLE; ++i) {
      const T value = X[int64(order[start + i * size / SAMPLE]) * n_columns + column];
      low = lesser(low, value);
      high = greater(high, value);
    }
    if (high - low > widest) {
      widest = high - low;
      columns[run] = column;
    }
  }
}

// Sorting these keys sorts every run by its column at once. The run's number takes the top `level` bits.
template <class T>
__global__ void make_split_keys(const T* X, int n_rows, int n_columns, const int* order, int run_bits,
                                const int* columns, int level, uint64* keys) {
  const int64 position = thread_number(), run = position >> run_bits;
  if (position >= n_rows) return;
  const T* column = X + columns[run];
  // Measured from a row of the run, values far from the origin still differ in the bits that are kept.
  const double offset = widen(column[int64(order[position]) * n_columns]) -
                        widen(column[int64(order[run << run_bits]) * n_columns]);
  const uint64 sign = uint64(1) << 63, bits = bits_of(offset);
  const uint64 ascending = bits & sign ? ~bits : bits | sign;
  keys[position] = uint64(run) << (63 - level) | ascending >> (level + 1);
}
