// Sums of weights around each query: within a radius, or under a Gaussian.
#pragma once
#include "reducer.cuh"

template <class T>
struct WeightWithin : Reducer<T> {
  const double* weights;
  const double* node_weights;
  T limit;         // the largest reduced distance that counts
  double enough;   // a query with this total looks no further
  double* totals;  // results, per query

  struct State {
    int query;
    double total;
  };

  INLINE State begin(int query, unsigned char*) const { return {query, 0}; }
  INLINE Reduced<T> reach(const State& state) const { return {state.total < enough ? limit : T(0)}; }
  INLINE bool accepts(const State& state, int) const { return state.total < enough; }

  INLINE Interest interest(const State& state, const Node<T>& node, Reduced<T>) const {
    if (state.total >= enough) return Interest::NONE;
    return node.farthest(this->measure) <= reach(state) ? Interest::WHOLE : Interest::INSIDE;
  }

  INLINE void absorb(State& state, int node) const { state.total += node_weights[node]; }
  INLINE void fold(State& state, int row, Reduced<T>) const { state.total += weights[row]; }
  INLINE void finish(State& state) const { totals[state.query] = state.total; }
};

// For the index's own rows. Rows too far beyond the nearest one to move the sum are passed over.
template <class T>
struct GaussianSum : Reducer<T> {
  const double* weights;
  double scale;    // 1 / radius
  T margin;        // in reduced distance
  double* totals;  // results, per query

  struct State {
    int query;
    double total;
    Reduced<T> nearest;
  };

  INLINE State begin(int query, unsigned char*) const { return {query, 0, Reduced<T>::endless()}; }
  INLINE Reduced<T> reach(const State& state) const { return {add_rounded(state.nearest.value, margin)}; }
  INLINE bool accepts(const State& state, int row) const { return row != state.query; }

  INLINE void fold(State& state, int row, Reduced<T> reduced) const {
    state.nearest = lesser(state.nearest, reduced);
    state.total += weights[row] * exp(T(-this->measure.scaled_square(reduced, scale)));
  }

  INLINE void finish(State& state) const { totals[state.query] = state.total; }
};
