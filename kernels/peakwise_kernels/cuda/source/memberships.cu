// Fuzzy memberships, as memberships.py defines them. No atomics: every run adds in the same order.
#include "basics.cuh"

// The rows of one launch.
template <class T>
struct Batch {
  const T* rows;
  int n_rows;
  int n_columns;
  const T* centers;
  int k;
};

// One thread owns one row. Both tables are (k, n_rows), so that a warp's accesses are adjacent.
// They get u and u^m; the first holds the squared distances meanwhile.
template <class T>
__global__ void share_rows(Batch<T> batch, double m, double least_ratio, T* memberships, T* powers,
                           int* labels, T* costs, double* objectives) {
  const int64 row = thread_number(), stride = batch.n_rows;
  if (row >= batch.n_rows) return;
  const T* const values = batch.rows + row * batch.n_columns;
  T least = T(infinity());
  int nearest = 0;
  // Four centres share each load of the row, which is the one access that a warp scatters.
  constexpr int GROUP = 4;
  for (int first = 0; first < batch.k; first += GROUP) {
    T squares[GROUP] = {};
    for (int column = 0; column < batch.n_columns; ++column) {
      const T value = values[column];
#pragma unroll
      for (int i = 0; i < GROUP; ++i) {
        const int64 center = lesser(first + i, batch.k - 1);
        const T difference = add_rounded(value, -batch.centers[center * batch.n_columns + column]);
        squares[i] = add_rounded(squares[i], multiply_rounded(difference, difference));
      }
    }
#pragma unroll
    for (int i = 0; i < GROUP; ++i) {
      if (first + i >= batch.k) continue;
      memberships[(first + i) * stride + row] = squares[i];
      if (widen(squares[i]) < widen(least)) least = squares[i], nearest = first + i;
    }
  }
  double total = 0;
  for (int64 at = row; at < batch.k * stride; at += stride) {
    const double square = widen(memberships[at]);
    const double ratio = square == widen(least) ? 1 : widen(least) / square;
    const double closeness = ratio < least_ratio ? 0 : m == 2 ? ratio : exp(log(ratio) / (m - 1));
    memberships[at] = T(closeness);
    powers[at] = T(closeness * ratio);
    total += closeness;
  }
  const double factor = exp(-m * log(total));
  for (int64 at = row; at < batch.k * stride; at += stride) {
    memberships[at] *= T(1 / total);
    powers[at] *= T(factor);
  }
  labels[row] = nearest;
  costs[row] = least;
  objectives[row] = widen(least) * factor * total;
}

// One thread sums one column for one centre over one piece of the rows, in order: w u^m (row - centre),
// and in two more columns w u^m and w u. Null `weights` are all 1.
template <class T>
__global__ void sum_shares(Batch<T> batch, const double* weights, const T* memberships, const T* powers,
                           int piece_size, double* sums) {
  const int width = batch.n_columns + 2, column = int(thread_number() % width);
  const int64 center = thread_number() / width % batch.k;
  const int64 start = thread_number() / width / batch.k * piece_size;
  if (start >= batch.n_rows) return;
  const int loaded = lesser(column, batch.n_columns - 1);
  const double origin = widen(batch.centers[center * batch.n_columns + loaded]);
  const T* const shares = (column + 1 < width ? powers : memberships) + center * batch.n_rows;
  const int64 stop = lesser(start + piece_size, int64(batch.n_rows));
  double total = 0;
#pragma unroll 4
  for (int64 row = start; row < stop; ++row) {
    const double difference = widen(batch.rows[row * batch.n_columns + loaded]) - origin;
    total += (weights ? weights[row] : 1) * widen(shares[row]) * (column == loaded ? difference : 1);
  }
  sums[thread_number()] = total;
}
