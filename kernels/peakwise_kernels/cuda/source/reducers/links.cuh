// Merges the sets of rows that lie within a radius of each other.
#pragma once
#include "forest.cuh"
#include "reducer.cuh"

// For the index's own rows. They go in rounds, over ever longer runs of positions: a query looks at the
// earlier rows of its run, less those of the last round's run. A node is *joined* if the earlier rounds
// left all its members in one set: a query in that set passes over it, and any other needs one link.
template <class T>
struct Links : Reducer<T> {
  Forest forest;
  const int* first_members;  // per node; beyond every row where it has none
  const int* last_members;
  const int* joined_roots;  // per node; -1 unless it is joined
  T limit;                  // the largest reduced distance that links
  int done_bits;            // runs have 1 << bits rows
  int run_bits;

  struct State {
    int root;  // of the query's set, when last seen
    int start, stop;
  };

  INLINE State begin(int query, unsigned char*) const {
    if (forest.parent(query) < 0) return {-1, 0, 0};
    return {forest.find(query), query >> run_bits << run_bits, query >> done_bits << done_bits};
  }

  INLINE Reduced<T> reach(const State& state) const { return {state.start < state.stop ? limit : T(0)}; }

  INLINE bool accepts(const State& state, int row) const {
    return row >= state.start && row < state.stop && forest.parent(row) >= 0 &&
           forest.find(row) != state.root;
  }

  INLINE Interest interest(const State& state, const Node<T>& node, Reduced<T>) const {
    const int first = greater(first_members[node.id], state.start);
    if (first >= state.stop || last_members[node.id] < first) return Interest::NONE;
    if (joined_roots[node.id] < 0) return Interest::INSIDE;
    if (forest.find(joined_roots[node.id]) == forest.find(state.root)) return Interest::NONE;
    return node.farthest(this->measure) <= reach(state) ? Interest::WHOLE : Interest::INSIDE;
  }

  INLINE void absorb(State& state, int node) const {
    state.root = forest.unite(state.root, joined_roots[node]);
  }

  INLINE void fold(State& state, int row, Reduced<T>) const { state.root = forest.unite(state.root, row); }
  INLINE void finish(State&) const {}
};
