// Each row's nearest cluster, where a cluster has dimensions of its own.
#include "basics.cuh"

__global__ void nearest_projected(const double* X, int n_rows, int n_columns, const double* means,
                                  const double* shares, const double* limits, int k, int* labels) {
  const int64 row = thread_number();
  if (row >= n_rows) return;
  double least = infinity(), least_whole = 0;
  int nearest = -1;
  for (int cluster = 0; cluster < k; ++cluster) {
    double projected = 0, whole = 0;
    for (int column = 0; column < n_columns; ++column) {
      const int64 at = int64(cluster) * n_columns + column;
      const double gap = magnitude(X[row * n_columns + column] - means[at]);
      projected += gap * shares[at];
      whole += gap;
    }
    if (projected < least || (projected == least && whole < least_whole)) {
      least = projected, least_whole = whole;
      nearest = projected <= limits[cluster] ? cluster : -1;
    }
  }
  labels[row] = nearest;
}
