// The cheapest row that carries another label. Its cost is its reduced distance over two spreads' sum.
#pragma once
#include "reducer.cuh"

// Without spreads the cost is the reduced distance, and of equal costs the lowest key wins. With them, the
// key that has the least exclusive-or with the query's own.
template <class T>
struct Partner : Reducer<T> {
  const int* labels;
  const int* lowest_labels;  // per node
  const int* highest_labels;
  const int* keys;
  const double* spreads;  // or null
  const double* widest;   // per node
  double margin;
  const int* positions;  // per query
  T* costs;              // per query: from the highest that counts to the results
  int* found;

  struct State {
    Reduced<T> best, reach;
    double spread;
    int query, label, salt, tie, found;
  };

  INLINE State begin(int query, unsigned char*) const {
    const int row = positions[query], salt = spreads ? keys[row] : 0;
    State state{{costs[query]}, {}, spreads ? spreads[row] : 0, query, labels[row], salt, 0x7fffffff, -1};
    state.reach = reach_in(state, 1);
    return state;
  }

  INLINE Reduced<T> reach_in(const State& state, int node) const {
    if (!spreads) return state.best;
    return {T(widen(state.best.value) * ((state.spread + widest[node]) * margin))};
  }

  INLINE Reduced<T> reach(const State& state) const { return state.reach; }
  INLINE bool accepts(const State& state, int row) const { return labels[row] != state.label; }

  INLINE Interest interest(const State& state, const Node<T>& node, Reduced<T> gap) const {
    const bool has_foreign = lowest_labels[node.id] < state.label || highest_labels[node.id] > state.label;
    return has_foreign && gap <= reach_in(state, node.id) ? Interest::INSIDE : Interest::NONE;
  }

  INLINE void fold(State& state, int row, Reduced<T> cost) const {
    if (spreads) cost.value = T(widen(cost.value) / (state.spread + spreads[row]));
    const int tie = keys[row] ^ state.salt;
    if (state.best < cost || (state.best <= cost && state.tie <= tie)) return;
    state.best = cost;
    state.tie = tie;
    state.found = row;
    state.reach = reach_in(state, 1);
  }

  INLINE void finish(State& state) const {
    costs[state.query] = this->measure.distance(state.best);
    found[state.query] = state.found;
  }
};
