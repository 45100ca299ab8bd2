// Passes over neighbour lists that look at who is listed, and not at how far away. One thread for each row,
// which keeps its list in registers.
#include "graph.cuh"

constexpr int LONGEST = 24;  // backend.py promises no longer lists

INLINE int occurrences(const int (&listed)[LONGEST], int value) {
  int count = 0;
#pragma unroll
  for (int slot = 0; slot < LONGEST; ++slot) count += listed[slot] == value;
  return count;
}

template <class T>
__global__ void majority_labels(Graph<T> graph, const int* reach, const int* labels, int* winners) {
  const int64 row = thread_number();
  if (row >= graph.n_rows) return;
  const int count = reach[row];
  int listed[LONGEST];
#pragma unroll
  for (int slot = 0; slot < LONGEST; ++slot) {
    listed[slot] = slot < count ? labels[graph.neighbor(row, slot)] : -1;
  }
  int winner = labels[row], most = occurrences(listed, winner);
#pragma unroll
  for (int slot = 0; slot < LONGEST; ++slot) {
    const int votes = slot < count && 2 * most < count ? occurrences(listed, listed[slot]) : 0;
    if (votes > most) {
      winner = listed[slot];
      most = votes;
    }
  }
  winners[row] = winner;
}

template <class T>
__global__ void shared_neighbors(Graph<T> graph, const int* reach, unsigned char* shared, double* means) {
  const int64 row = thread_number();
  if (row >= graph.n_rows) return;
  int listed[LONGEST], total = 0;
#pragma unroll
  for (int slot = 0; slot < LONGEST; ++slot) {
    listed[slot] = slot < graph.width ? graph.neighbor(row, slot) : -1;
  }
  for (int slot = 0; slot < reach[row]; ++slot) {
    const int neighbor = graph.neighbor(row, slot);
    int count = 1;
    for (int entry = 0; entry < graph.width; ++entry) {
      const int other = graph.neighbor(neighbor, entry);
      count += (other == row) + occurrences(listed, other);
    }
    shared[row * graph.width + slot] = (unsigned char)count;
    total += count;
  }
  means[row] = reach[row] ? double(total) / reach[row] : graph.width + 1;
}
