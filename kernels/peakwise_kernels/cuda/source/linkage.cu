// The passes of hierarchical clustering over neighbour lists and over a condensed matrix; see linkage.py.
#include "graph.cuh"

constexpr int NO_LINK = -1;
enum Rule { COMPLETE = 1, AVERAGE, WEIGHTED, WARD };  // those that may merge in rounds

template <class T>
__global__ void renew_links(Graph<T> graph, const int* labels, T* lengths, int* targets) {
  const int64 row = thread_number();
  if (row >= graph.n_rows || targets[row] == NO_LINK || labels[targets[row]] != labels[row]) return;
  int slot = 0;
  while (slot < graph.width && labels[graph.neighbor(row, slot)] == labels[row]) ++slot;
  targets[row] = slot < graph.width ? graph.neighbor(row, slot) : NO_LINK;
  const T listed = graph.distance(row, lesser(slot, graph.width - 1));
  if (bits_of(lengths[row]) < bits_of(listed)) lengths[row] = listed;
}

template <class T>
struct Condensed {
  T* values;
  int n_slots;
  const int* slots;
  const double* sizes;
  int n_clusters;

  INLINE T& at(int one, int other) const {
    const int64 row = slots[lesser(one, other)];
    return values[(row * (2 * int64(n_slots) - row - 3) >> 1) - 1 + slots[greater(one, other)]];
  }

  // From `third`, of this size, to the union of two clusters.
  INLINE double to_union(int rule, double to_one, double to_other, int one, int other, double third) const {
    const double first = sizes[one], second = sizes[other];
    if (rule == AVERAGE) return (first * to_one + second * to_other) / (first + second);
    if (rule == COMPLETE) return greater(to_one, to_other);
    if (rule == WEIGHTED) return 0.5 * to_one + 0.5 * to_other;
    return ((first + third) * to_one + (second + third) * to_other - third * widen(at(one, other))) /
           (first + second + third);
  }

  INLINE double to_pair(int rule, int one, int other, int third) const {
    return to_union(rule, widen(at(one, third)), widen(at(other, third)), one, other, sizes[third]);
  }
};

// A warp for each query.
template <class T>
__global__ void nearest_in_matrix(Condensed<T> matrix, const int* asking, int n_queries, T* lengths,
                                  int* targets) {
  const int64 query = thread_number() / WARP;
  const int own = asking[lesser(query, int64(n_queries - 1))], lane = threadIdx.x % WARP;
  double best = infinity();
  int tie = 0, found = NO_LINK;
  const auto offer = [&](double value, int other_tie, int other) {
    if (best < value || (best == value && tie <= other_tie)) return;
    best = value;
    tie = other_tie;
    found = other;
  };
  for (int other = lane; other < matrix.n_clusters; other += WARP) {
    if (other != own) offer(widen(matrix.at(own, other)), matrix.slots[own] ^ matrix.slots[other], other);
  }
  for (int step = 1; step < WARP; step *= 2) {
    const double value = from_partner(best, step);
    const int other_tie = from_partner(tie, step);
    offer(value, other_tie, from_partner(found, step));
  }
  if (query >= n_queries || lane) return;
  lengths[query] = matrix.at(own, found);
  targets[query] = found;
}

// A thread for each pair and cluster. Of the four values between two pairs only one is written, by its reader.
template <class T>
__global__ void merge_in_matrix(Condensed<T> matrix, const int* mates, const int* kept, int n_pairs, int rule) {
  const int64 pair = thread_number() / matrix.n_clusters;
  if (pair >= n_pairs) return;
  const int own = kept[pair], mate = mates[own];
  const int third = int(thread_number() % matrix.n_clusters), fourth = mates[third];
  if (fourth < third || (fourth > third && third <= own)) return;
  double joined = matrix.to_pair(rule, own, mate, third);
  if (fourth != third) {
    const double to_fourth = matrix.to_pair(rule, own, mate, fourth);
    joined = matrix.to_union(rule, joined, to_fourth, third, fourth, matrix.sizes[own] + matrix.sizes[mate]);
  }
  matrix.at(own, third) = T(joined);
}
