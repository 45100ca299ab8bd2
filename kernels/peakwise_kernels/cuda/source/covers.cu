// Counts the rows around each query, within a limit of its own.
#include "tiles.cuh"

template <class T>
struct CoverCount : Reducer<T> {
  int n_rows;
  int first_leaf;   // the node that holds the first rows
  const T* limits;  // per query
  int64* counts;    // results

  struct State {
    int query;
    int count;
    Reduced<T> limit;
  };

  INLINE State begin(int query, unsigned char*) const { return {query, 0, {limits[query]}}; }
  INLINE Reduced<T> reach(const State& state) const { return state.limit; }

  INLINE Interest interest(const State& state, const Node<T>& node, Reduced<T>) const {
    return node.farthest(this->measure) <= state.limit ? Interest::WHOLE : Interest::INSIDE;
  }

  INLINE void absorb(State& state, int node) const {
    int64 span = LEAF;
    for (; node < first_leaf; node *= 2) span *= 2;
    state.count += int(lesser(span, n_rows - int64(node - first_leaf) * LEAF));
  }

  INLINE void fold(State& state, int, Reduced<T>) const { ++state.count; }
  INLINE void finish(State& state) const { counts[state.query] = state.count; }
};
