// Measures each query against a list of its own, and keeps the nearest.
#pragma once
#include "metrics.cuh"

// One thread for each query sorts its rows by insertion, straight into the result.
template <class T>
__global__ void nearest_listed(Measure<T> measure, const T* queries, int n_queries, const T* X, int n_columns,
                               const int* listed, int width, T* distances, int* indices, int k) {
  const int64 query = thread_number();
  if (query >= n_queries) return;
  const T* const own = queries + query * n_columns;
  T* const best = distances + query * k;
  int* const names = indices + query * k;
  int count = 0;
  for (int entry = 0; entry < width; ++entry) {
    const int row = listed[query * width + entry];
    if (row < 0) continue;
    const T* const other = X + int64(row) * n_columns;
    Reduced<T> total{};
    for (int column = 0; column < n_columns; ++column) {
      measure.add_column(total, column, own[column] - other[column]);
    }
    int place = count;
    for (; place > 0; --place) {
      const Reduced<T> held{best[place - 1]};
      if (held < total || (held <= total && names[place - 1] <= row)) break;
    }
    if (place == k || (place > 0 && names[place - 1] == row)) continue;
    count = lesser(count + 1, k);
    for (int slot = count - 1; slot > place; --slot) {
      best[slot] = best[slot - 1];
      names[slot] = names[slot - 1];
    }
    best[place] = total.value;
    names[place] = row;
  }
  for (int slot = 0; slot < k; ++slot) {
    best[slot] = slot < count ? measure.distance({best[slot]}) : T(infinity());
    if (slot >= count) names[slot] = -1;
  }
}
