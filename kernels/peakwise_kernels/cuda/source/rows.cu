// Passes with one thread for each row: finding equal rows, and reading neighbour lists.
#include "graph.cuh"

// A value's bits, with -0.0 as 0.0.
template <class T>
INLINE uint64 canonical(T value) {
  const auto bits = bits_of(value);
  return bits << 1 ? bits : 0;
}

template <class T>
__global__ void hash_rows(const T* X, int n_rows, int n_columns, uint64* hashes) {
  const int64 row = thread_number();
  if (row >= n_rows) return;
  uint64 hash = 0;
  for (int column = 0; column < n_columns; ++column) {
    // Whole numbers differ in their high bits only, and a product carries bits upwards only.
    hash ^= canonical(X[row * n_columns + column]);
    hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15;
    hash ^= hash >> 29;
  }
  hashes[row] = hash;
}

// `order` sorts rows stably by hash, and `heads` says where each one's run of equal hashes begins.
// The head is the answer unless hashes collide.
template <class T>
__global__ void link_equal_rows(const T* X, int n_rows, int n_columns, const int64* order, const int64* heads,
                                int* first) {
  const int64 place = thread_number();
  if (place >= n_rows) return;
  const T* own = X + order[place] * n_columns;
  int64 earlier = heads[place];
  for (; earlier < place; ++earlier) {
    const T* other = X + order[earlier] * n_columns;
    int column = 0;
    while (column < n_columns && canonical(own[column]) == canonical(other[column])) ++column;
    if (column == n_columns) break;
  }
  first[order[place]] = int(order[earlier]);
}

// Null `weights` are all 1.
template <class T>
__global__ void neighbor_distances(Graph<T> graph, const double* weights, double k, double* means,
                                   double* lasts, double* founds) {
  const int64 row = thread_number();
  if (row >= graph.n_rows) return;
  double missing = weights ? k - greater(weights[row] - 1, 0.0) : k, total = 0, last = 0;
  for (int slot = 0; slot < graph.width && missing > 0; ++slot) {
    const double taken = weights ? lesser(weights[graph.neighbor(row, slot)], missing) : 1;
    last = graph.distance(row, slot);
    total += taken * last;
    missing -= taken;
  }
  // Weights below rounding of k would give no weight at all.
  const double found = greater(k - greater(missing, 0.0), 1e-300);
  means[row] = total / found;
  lasts[row] = last;
  founds[row] = found;
}

template <class T>
__global__ void listed_parents(Graph<T> graph, const int* rank, T* delta, int* parent) {
  const int64 row = thread_number();
  if (row >= graph.n_rows) return;
  int best = -1, best_rank = rank[row];
  T nearest = T(infinity());
  for (int slot = 0; slot < graph.width && graph.distance(row, slot) <= nearest; ++slot) {
    const int neighbor = graph.neighbor(row, slot);
    if (rank[neighbor] < best_rank) {
      best = neighbor;
      best_rank = rank[neighbor];
      nearest = graph.distance(row, slot);
    }
  }
  delta[row] = nearest;
  parent[row] = nearest < graph.distance(row, graph.width - 1) ? best : -1;
}
