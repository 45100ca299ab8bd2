// Passes over neighbour lists that look at who is listed, and not at how far away. One thread for each row.
#include "graph.cuh"

INLINE int64 say(int reach, int slot) {
  const int64 odd = 2 * (reach - slot) - 1;
  return odd * odd;
}

template <class T>
__global__ void majority_labels(Graph<T> graph, const int* reach, const int* labels, int* winners) {
  const int64 row = thread_number();
  if (row >= graph.n_rows) return;
  const int count = reach[row], own = labels[row];
  int winner = own;
  int64 most = int64(count) * count, later = 0;
  for (int slot = 0; slot < count; ++slot) {
    (labels[graph.neighbor(row, slot)] == own ? most : later) += say(count, slot);
  }
  // A label's first entry gets all its votes; its other entries get fewer, and so never win.
  for (int first = 0; first < count && later > most; ++first) {
    const int label = labels[graph.neighbor(row, first)];
    if (label == own) continue;
    int64 votes = 0;
    for (int slot = first; slot < count; ++slot) {
      if (labels[graph.neighbor(row, slot)] == label) votes += say(count, slot);
    }
    later -= say(count, first);
    if (votes > most) {
      winner = label;
      most = votes;
    }
  }
  winners[row] = winner;
}

template <class T>
__global__ void shared_neighbors(Graph<T> graph, const int* reach, unsigned char* shared, double* means) {
  const int64 row = thread_number();
  if (row >= graph.n_rows) return;
  int64 total = 0, says = 0;
  for (int slot = 0; slot < reach[row]; ++slot) {
    const int neighbor = graph.neighbor(row, slot);
    int count = 1;
    for (int entry = 0; entry < graph.width; ++entry) {
      const int other = graph.neighbor(neighbor, entry);
      bool is_listed = other == row;
      for (int own = 0; own < graph.width; ++own) is_listed |= graph.neighbor(row, own) == other;
      count += is_listed;
    }
    shared[row * graph.width + slot] = (unsigned char)count;
    total += say(reach[row], slot) * count;
    says += say(reach[row], slot);
  }
  means[row] = says ? double(total) / double(says) : graph.width + 1;
}
