// Passes over disjoint sets.
#include "forest.cuh"

__global__ void merge_sets(Forest forest, const int* first, const int* second, int n_pairs) {
  const int64 pair = thread_number();
  if (pair < n_pairs) forest.unite(first[pair], second[pair]);
}

__global__ void find_roots(Forest forest, int n_rows, int* roots) {
  const int64 row = thread_number();
  if (row < n_rows) roots[row] = forest.parent(row) < 0 ? -1 : forest.find(row);
}
