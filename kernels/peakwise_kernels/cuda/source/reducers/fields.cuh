// fields.py defines what these two compute.
#pragma once
#include "reducer.cuh"

template <class T>
struct Potentials : Reducer<T> {
  static constexpr int MOST_RADII = 16;  // their sums stay in registers

  const double* weights;
  const double* scales;  // 1 / radius, ascending
  int n_radii;
  int n_queries;
  double farthest;  // the largest (distance / radius)^2 that counts
  T limit;          // the same for the largest radius, as a reduced distance
  double* totals;   // results, (radii, queries)

  struct State {
    int query;
    double sums[MOST_RADII];
  };

  INLINE State begin(int query, unsigned char*) const { return {query, {}}; }
  INLINE Reduced<T> reach(const State&) const { return {limit}; }

  INLINE void fold(State& state, int row, Reduced<T> reduced) const {
    const double weight = weights[row], distance = widen(this->measure.distance(reduced));
#pragma unroll
    for (int i = 0; i < MOST_RADII; ++i) {
      if (i == n_radii) break;
      const double scaled = distance * scales[i], square = scaled * scaled;
      if (square > farthest) break;
      state.sums[i] += weight * exp(float(-square));
    }
  }

  INLINE void finish(State& state) const {
#pragma unroll
    for (int i = 0; i < MOST_RADII; ++i) {
      if (i < n_radii) totals[int64(n_radii - 1 - i) * n_queries + state.query] = state.sums[i];
    }
  }
};

template <class T>
struct HighestPerLabel : Reducer<T> {
  const int* labels;
  const int* lowest_labels;  // per node
  const int* highest_labels;
  const double* values;
  const double* highest_values;  // per node
  const T* limits;               // per label: the largest reduced distance that counts
  const int* own_labels;         // per query
  const int* after;
  int width;
  int n_queries;
  int* found;  // results, (width, queries), which come filled with the largest int
  double* highest;

  struct State {
    int query, after;
    int last;  // the highest label that is still wanted
    Reduced<T> limit;
  };

  INLINE State begin(int query, unsigned char*) const {
    const int own = own_labels[query];
    return {query, after[query], own - 1, {limits[own]}};
  }

  INLINE Reduced<T> reach(const State& state) const { return state.limit; }

  INLINE bool accepts(const State& state, int row) const {
    return labels[row] > state.after && labels[row] <= state.last;
  }

  INLINE Interest interest(const State& state, const Node<T>& node, Reduced<T> gap) const {
    const int low = lowest_labels[node.id], high = highest_labels[node.id];
    if (low > state.last || high <= state.after) return Interest::NONE;
    if (low != high) return Interest::INSIDE;
    const Reduced<T> limit = lesser(state.limit, {limits[low]});
    if (limit < gap) return Interest::NONE;
    return node.farthest(this->measure) <= limit ? Interest::WHOLE : Interest::INSIDE;
  }

  INLINE void absorb(State& state, int node) const {
    record(state, lowest_labels[node], highest_values[node]);
  }

  INLINE void fold(State& state, int row, Reduced<T> reduced) const {
    if (reduced <= Reduced<T>{limits[labels[row]]}) record(state, labels[row], values[row]);
  }

  INLINE void finish(State&) const {}

  INLINE void record(State& state, int label, double value) const {
    for (int slot = 0; slot < width; ++slot) {
      const int64 at = int64(slot) * n_queries + state.query;
      const int held = found[at];
      if (held < label) continue;
      const double held_value = highest[at];
      found[at] = label;
      highest[at] = held == label ? greater(value, held_value) : value;
      if (held == label) return;
      if (slot == width - 1) state.last = lesser(state.last, label);
      label = held;
      value = held_value;
    }
  }
};
