// Passes over neighbour lists for the published variants, one thread for each row. lists.py defines them.
#include "forest.cuh"
#include "graph.cuh"

using Flag = unsigned char;

// The slot in which `row` lists `other`, or -1.
template <class T>
INLINE int slot_of(const Graph<T>& graph, int64 row, int64 other) {
  for (int slot = 0; slot < graph.width; ++slot) {
    if (graph.neighbor(row, slot) == other) return slot;
  }
  return -1;
}

template <class T>
__global__ void mutual(Graph<T> graph, Flag* is_mutual) {
  const int64 row = thread_number();
  if (row >= graph.n_rows) return;
  for (int slot = 0; slot < graph.width; ++slot) {
    is_mutual[row * graph.width + slot] = slot_of(graph, graph.neighbor(row, slot), row) >= 0;
  }
}

// Threads may mark the same row, but always alike. One launch for each slot, the last first.
template <class T>
__global__ void mark_named(Graph<T> graph, int slot, int* slots) {
  const int64 row = thread_number();
  if (row < graph.n_rows) slots[graph.neighbor(row, slot)] = slot;
}

template <class T>
__global__ void highest_listed(Graph<T> graph, const double* values, double beyond, double* highest) {
  const int64 row = thread_number();
  if (row >= graph.n_rows) return;
  double best = -infinity();
  for (int slot = 0; slot < graph.width; ++slot) {
    if (widen(graph.distance(row, slot)) > beyond) best = greater(best, values[graph.neighbor(row, slot)]);
  }
  highest[row] = best;
}

template <class T>
__global__ void first_above(Graph<T> graph, const double* values, const double* floors, double beyond,
                            int* slots) {
  const int64 row = thread_number();
  if (row >= graph.n_rows) return;
  int found = -1;
  for (int slot = 0; slot < graph.width && found < 0; ++slot) {
    const bool is_seen = widen(graph.distance(row, slot)) > beyond;
    if (is_seen && values[graph.neighbor(row, slot)] > floors[row]) found = slot;
  }
  slots[row] = found;
}

template <class T>
__global__ void join_listed(Graph<T> graph, const double* limits, double beyond, Forest forest) {
  const int64 row = thread_number();
  if (row >= graph.n_rows || limits[row] < 0) return;
  int root = int(row);
  for (int slot = 0; slot < graph.width; ++slot) {
    const int neighbor = graph.neighbor(row, slot);
    const double length = widen(graph.distance(row, slot)), limit = limits[neighbor];
    if (limit >= 0 && beyond < length && length < greater(limits[row], limit)) {
      root = forest.unite(root, neighbor);
    }
  }
}

// Whether a slot is the first in its list with a label that is not the row's own.
template <class T>
INLINE bool opens_crossing(const Graph<T>& graph, const int* labels, int64 row, int slot) {
  const int label = labels[graph.neighbor(row, slot)];
  bool is_new = label != labels[row];
  for (int before = 0; before < slot && is_new; ++before) {
    is_new = labels[graph.neighbor(row, before)] != label;
  }
  return is_new;
}

template <class T>
__global__ void count_foreign_labels(Graph<T> graph, const int* labels, int* counts) {
  const int64 row = thread_number();
  if (row >= graph.n_rows) return;
  int count = 0;
  for (int slot = 0; slot < graph.width; ++slot) count += opens_crossing(graph, labels, row, slot);
  counts[row] = count;
}

struct Crossings {
  int* rows;
  int* labels;
  int* counts;
  double* highest;
};

// `firsts` counts the items of all earlier rows.
template <class T>
__global__ void list_foreign_labels(Graph<T> graph, const int* labels, const double* values,
                                    const int64* firsts, Crossings crossings) {
  const int64 row = thread_number();
  if (row >= graph.n_rows) return;
  int64 item = firsts[row];
  for (int slot = 0; slot < graph.width; ++slot) {
    if (!opens_crossing(graph, labels, row, slot)) continue;
    const int label = labels[graph.neighbor(row, slot)];
    int count = 0;
    double highest = -infinity();
    for (int later = slot; later < graph.width; ++later) {
      const int neighbor = graph.neighbor(row, later);
      if (labels[neighbor] != label) continue;
      highest = greater(highest, values[neighbor]);
      ++count;
    }
    crossings.rows[item] = int(row);
    crossings.labels[item] = label;
    crossings.counts[item] = count;
    crossings.highest[item++] = highest;
  }
}

template <class T>
__global__ void shared_similarity(Graph<T> graph, double floor, int* counts, double* totals) {
  const int64 row = thread_number();
  if (row >= graph.n_rows) return;
  double total = 0;
  for (int slot = 0; slot < graph.width; ++slot) {
    const int neighbor = graph.neighbor(row, slot);
    const bool is_mutual = slot_of(graph, neighbor, row) >= 0;
    int count = 1 + is_mutual;
    double length = 2 * widen(graph.distance(row, slot));
    for (int far = 0; far < graph.width; ++far) {
      const int near = slot_of(graph, row, graph.neighbor(neighbor, far));
      if (near < 0) continue;
      length += widen(graph.distance(row, near)) + widen(graph.distance(neighbor, far));
      ++count;
    }
    counts[row * graph.width + slot] = count;
    if (is_mutual) total += double(count) * count / greater(length, floor);
  }
  totals[row] = total;
}

template <class T>
__global__ void uniform_reach(Graph<T> graph, const double* ratios, int* reach) {
  const int64 row = thread_number();
  if (row >= graph.n_rows) return;
  int k = 1;
  for (; k < graph.width - 1; ++k) {
    const double own = graph.distance(row, k - 1), other = graph.distance(graph.neighbor(row, k), k - 1);
    if (own > ratios[k - 1] * other || other > ratios[k - 1] * own) break;
  }
  reach[row] = k;
}

// With the best F for each slope, what is left to minimise is the log of a polynomial in exp(slope).
// `shells` is scratch for the rows from `start` to `stop`, slot by slot.
template <class T>
__global__ void shell_corrections(Graph<T> graph, const int* reach, double dimension, double small_step,
                                  int most_steps, int start, int stop, double* shells, double* corrections) {
  const int64 row = start + thread_number(), stride = stop - start;
  if (row >= stop) return;
  shells += thread_number();
  const int k = reach[row];
  const double scale = 1 / greater(widen(graph.distance(row, k - 1)), 1e-300), middle = (k - 1) / 2.0;
  double inner = 0, slope = 0, level = 0;
  corrections[row] = 0;
  for (int slot = 0; slot < k; ++slot) {
    const double radius = widen(graph.distance(row, slot)) * scale;
    double ball = radius;
    if (dimension != int(dimension)) ball = exp(dimension * log(radius));
    for (int power = 1; power < dimension && dimension == int(dimension); ++power) ball *= radius;
    if (!(ball - inner > 1e-150)) return;
    shells[slot * stride] = ball - inner;
    inner = ball;
  }
  for (int turn = 0; turn < most_steps; ++turn) {
    const double x = exp(slope);
    double total = 0, first = 0, second = 0;
    for (int slot = k - 1; slot >= 0; --slot) {
      second = second * x + first;
      first = first * x + total;
      total = total * x + shells[slot * stride];
    }
    const double mean = first * x / total, variance = 2 * second * x * x / total + mean - mean * mean;
    const double step = k * (middle - mean) / greater(variance, 1e-9);
    level = log(total) - slope * middle;
    // Damped so, a step never passes the minimum.
    slope += (step < 0 ? -1 : 1) * log(1 + magnitude(step)) / k;
    if (magnitude(step) < small_step) break;
  }
  corrections[row] = -level - slope * (middle + 1);
}

// Threads may strike the same row, but always alike.
template <class T>
__global__ void strike_rivals(Graph<T> graph, const int* reach, const int* rank, Flag* is_left) {
  const int64 row = thread_number();
  if (row >= graph.n_rows) return;
  for (int slot = 0; slot < reach[row]; ++slot) {
    const int neighbor = graph.neighbor(row, slot);
    is_left[rank[neighbor] > rank[row] ? neighbor : row] = false;
  }
}

template <class T>
__global__ void facing_labels(Graph<T> graph, const int* reach, const int* labels, const Flag* is_center,
                              int* facing) {
  const int64 row = thread_number();
  if (row >= graph.n_rows) return;
  int foreign = -1;
  for (int slot = 0; slot < reach[row] && foreign < 0 && !is_center[row]; ++slot) {
    const int neighbor = graph.neighbor(row, slot);
    if (labels[neighbor] != labels[row] && !is_center[neighbor]) foreign = neighbor;
  }
  int nearest = -1;
  for (int slot = 0; slot < graph.width && foreign >= 0 && nearest < 0; ++slot) {
    if (labels[graph.neighbor(foreign, slot)] == labels[row]) nearest = graph.neighbor(foreign, slot);
  }
  facing[row] = foreign >= 0 && (nearest < 0 || nearest == row) ? labels[foreign] : -1;
}
