// The highest value within a radius among rows that carry another label.
#pragma once
#include "reducer.cuh"

// For the index's own rows.
template <class T>
struct HighestForeign : Reducer<T> {
  const int* labels;
  const int* lowest_labels;  // per node
  const int* highest_labels;
  const double* values;
  const double* highest_values;  // per node
  T limit;                       // the largest reduced distance that counts
  double* results;               // per query

  struct State {
    int query, label;
    double highest;
  };

  INLINE State begin(int query, unsigned char*) const { return {query, labels[query], -infinity()}; }
  INLINE Reduced<T> reach(const State&) const { return {limit}; }

  INLINE bool accepts(const State& state, int row) const {
    return labels[row] != state.label && values[row] > state.highest;
  }

  INLINE Interest interest(const State& state, const Node<T>& node, Reduced<T>) const {
    const bool has_foreign = lowest_labels[node.id] < state.label || highest_labels[node.id] > state.label;
    return has_foreign && highest_values[node.id] > state.highest ? Interest::INSIDE : Interest::NONE;
  }

  INLINE void fold(State& state, int row, Reduced<T>) const {
    state.highest = greater(state.highest, values[row]);
  }

  INLINE void finish(State& state) const { results[state.query] = state.highest; }
};
