// Mean distances from each row to its own cluster and to the nearest other.
#pragma once
#include "reducer.cuh"

// For `scan_leaves` over rows sorted by label, so that one running sum serves any number of clusters.
template <class T>
struct ClusterMeans : Reducer<T> {
  const int* starts;  // per cluster, and then the number of rows, twice
  double* own;        // results, per query
  double* other;

  struct State {
    int query, label, end;
    double running, other;
  };

  INLINE State begin(int query, unsigned char*) const { return {query, 0, starts[1], 0, infinity()}; }
  INLINE Reduced<T> reach(const State&) const { return Reduced<T>::endless(); }

  INLINE void fold(State& state, int row, Reduced<T> reduced) const {
    state.running += widen(this->measure.distance(reduced));
    if (row + 1 < state.end) return;
    const int start = starts[state.label++];
    const double mean = state.running / (state.end - start);
    if (start <= state.query && state.query < state.end) {
      own[state.query] = mean;
    } else {
      state.other = lesser(state.other, mean);
    }
    state.running = 0;
    state.end = starts[state.label + 1];
  }

  INLINE void finish(State& state) const { other[state.query] = state.other; }
};
