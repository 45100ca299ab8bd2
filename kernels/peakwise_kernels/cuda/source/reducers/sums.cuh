// Sums of weights around each query: within a radius, or under a Gaussian.
#pragma once
#include "reducer.cuh"

template <class T>
struct WeightWithin : Reducer<T> {
  const double* weights;
  const double* node_weights;
  T limit;         // the largest squared distance that counts
  double* totals;  // results, per query

  struct State {
    int query;
    double total;
  };

  INLINE State begin(int query, unsigned char*) const { return {query, 0}; }
  INLINE Squared<T> reach(const State&) const { return {limit}; }

  INLINE Interest interest(const State& state, const Node<T>& node, Squared<T>) const {
    return node.farthest() <= reach(state) ? Interest::WHOLE : Interest::INSIDE;
  }

  INLINE void absorb(State& state, int node) const { state.total += node_weights[node]; }
  INLINE void fold(State& state, int row, Squared<T>) const { state.total += weights[row]; }
  INLINE void finish(State& state) const { totals[state.query] = state.total; }
};

// For the index's own rows. Rows too far beyond the nearest one to move the sum are passed over.
template <class T>
struct GaussianSum : Reducer<T> {
  const double* weights;
  double scale;    // 1 / radius^2
  T margin;        // in squared distance
  double* totals;  // results, per query

  struct State {
    int query;
    double total;
    Squared<T> nearest;
  };

  INLINE State begin(int query, unsigned char*) const { return {query, 0, Squared<T>::endless()}; }
  INLINE Squared<T> reach(const State& state) const { return {add_rounded(state.nearest.value, margin)}; }
  INLINE bool accepts(const State& state, int row) const { return row != state.query; }

  INLINE void fold(State& state, int row, Squared<T> squared) const {
    state.nearest = lesser(state.nearest, squared);
    state.total += weights[row] * exp(T(-widen(squared.value) * scale));
  }

  INLINE void finish(State& state) const { totals[state.query] = state.total; }
};
