// The search for the cheapest denser row. Its cost is its distance times two weights' sum.
#include "tiles.cuh"

// The queries are the rows themselves.
template <class T>
struct CheapestDenser : Reducer<T> {
  const int* ranks;
  const int* lowest_ranks;  // per node
  const T* weights;
  const T* lightest;  // per node
  T* costs;
  int* found;

  struct State {
    Reduced<T> best;
    T weight;
    int query, rank, best_rank, found;
  };

  INLINE State begin(int query, unsigned char*) const {
    return {Reduced<T>::endless(), weights[query], query, ranks[query], -1, -1};
  }

  INLINE Reduced<T> cost(const State& state, Reduced<T> reduced, T weight) const {
    return {multiply_rounded(this->measure.distance(reduced), add_rounded(state.weight, weight))};
  }

  INLINE bool wins(const State& state, Reduced<T> cost, int rank) const {
    return cost < state.best || (cost <= state.best && rank < state.best_rank);
  }

  INLINE Reduced<T> reach(const State&) const { return Reduced<T>::endless(); }
  INLINE bool accepts(const State& state, int row) const { return ranks[row] < state.rank; }
  INLINE int priority(int node) const { return lowest_ranks[node]; }

  INLINE Interest interest(const State& state, const Node<T>& node, Reduced<T> gap) const {
    const int rank = lowest_ranks[node.id];
    const bool may_win = rank < state.rank && wins(state, cost(state, gap, lightest[node.id]), rank);
    return may_win ? Interest::INSIDE : Interest::NONE;
  }

  INLINE void fold(State& state, int row, Reduced<T> reduced) const {
    const Reduced<T> offered = cost(state, reduced, weights[row]);
    if (!wins(state, offered, ranks[row])) return;
    state.best = offered;
    state.best_rank = ranks[row];
    state.found = row;
  }

  INLINE void finish(State& state) const {
    costs[state.query] = state.best.value;
    found[state.query] = state.found;
  }
};
