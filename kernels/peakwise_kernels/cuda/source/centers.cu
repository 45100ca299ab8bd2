// k-means without tensor cores: the plain scan's reducers, and the passes before and after a scan.
#include "exact_rows.cuh"
#include "reducers/centers.cuh"
#include "tiles.cuh"

// How far the centres have truly moved, at most.
struct Moves {
  int farthest;  // the centre that moved most
  double longest;
  double second_longest;
};

// Measures each row against the centre it has. Where bounds are kept, a row stays open only if
// another centre may now be as near (Hamerly, 2010).
template <class T>
__global__ void measure_own(Points<T> rows, ExactRows<T> centers, Moves moves, Assignment<T> assignment,
                            unsigned char* is_open) {
  if (thread_number() >= rows.count) return;
  const int row = int(thread_number()), label = assignment.labels[row];
  const T reduced = assignment.reduced[row] = centers.distance({}, rows[row], label).value;
  if (!assignment.lower) return;
  constexpr double ROUND_DOWN = 1 - 1e-15;
  const double move = label == moves.farthest ? moves.second_longest : moves.longest;
  const double lower = assignment.lower[row] = greater(assignment.lower[row] - move, 0.0) * ROUND_DOWN;
  is_open[row] = assignment.rounding.computed_at_least(lower) <= widen(reduced);
}

// The first `n_arriving` entries add a row to a label's sums; the rest take the same rows out of another's.
struct Entries {
  const int64* order;   // sorts them by label
  const int64* bounds;  // cut that order into pieces of one label each
  int n_pieces;
  const int64* rows;  // null for all
  int n_arriving;
};

// One thread sums one column of one piece, in order. Two more columns hold the weight, and the number
// of rows that have any. Null `weights` are all 1.
template <class T>
__global__ void sum_pieces(const T* X, int n_columns, const double* origin, const double* weights,
                           Entries entries, double* sums) {
  const int64 piece = thread_number() / (n_columns + 2);
  const int column = int(thread_number() % (n_columns + 2));
  if (piece >= entries.n_pieces) return;
  const int64 stop = entries.bounds[piece + 1];
  // The last two columns load a value as well: without a branch, several rows' loads can be in flight.
  const int loaded = lesser(column, n_columns - 1);
  double total = 0;
#pragma unroll 4
  for (int64 place = entries.bounds[piece]; place < stop; ++place) {
    const int64 entry = entries.order[place];
    const bool arrives = entry < entries.n_arriving;
    const int64 row = entries.rows ? entries.rows[arrives ? entry : entry - entries.n_arriving] : entry;
    const double weight = weights ? weights[row] : 1;
    const double weighted = (widen(X[row * n_columns + loaded]) - origin[loaded]) * weight;
    const double term = column < n_columns ? weighted : column == n_columns ? weight : weight > 0;
    total += arrives ? term : -term;
  }
  sums[thread_number()] = total;
}

// In float64. A team of lanes, a power of two, shares each row so that their loads are adjacent.
template <class T>
__global__ void measure_costs(const T* X, int n_rows, int n_columns, const T* centers, const int* labels,
                              int team, double* costs) {
  const int64 row = lesser(thread_number() / team, int64(n_rows - 1));
  const T* center = centers + int64(labels[row]) * n_columns;
  double total = 0;
  for (int column = threadIdx.x % team; column < n_columns; column += team) {
    const double difference = widen(X[row * n_columns + column]) - widen(center[column]);
    total += difference * difference;
  }
  for (int step = 1; step < team; step *= 2) total += from_partner(total, step);
  if (thread_number() == row * team) costs[row] = total;
}
