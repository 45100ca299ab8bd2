// What a search folds distances into.
#pragma once
#include "points.cuh"

// A node of the kd-tree, seen from one query.
template <class T>
struct Node {
  int id;
  const T* lows;
  const T* highs;
  Point<T> query;

  INLINE Reduced<T> nearest(const Measure<T>& measure) const { return bound<false>(measure); }
  INLINE Reduced<T> farthest(const Measure<T>& measure) const { return bound<true>(measure); }

  template <bool FARTHEST>
  INLINE Reduced<T> bound(const Measure<T>& measure) const {
    Reduced<T> total{};
    for (int column = 0; column < query.n_columns; ++column) {
      const T value = query[column], low = lows[column], high = highs[column];
      const T least = greater(greater(low - value, value - high), T(0));
      const T greatest = greater(value - low, high - value);
      measure.add_column(total, column, FARTHEST ? greatest : least, FARTHEST ? least : greatest);
    }
    return total;
  }
};

// What a query wants of a node: nothing, its summary, or a look inside.
enum class Interest { NONE, WHOLE, INSIDE };

// A reducer is a struct of arrays and numbers, which the launcher fills from a tuple in the same order.
// One thread owns one query and keeps its `State`; no method may wait for another thread. It defines:
//
//   State begin(int query, unsigned char* workspace)   workspace: the block's shared memory, or null
//   Reduced<T> reach(const State&)                     no row beyond it can change the state
//   void fold(State&, int row, Reduced<T>)             takes in a row within a reach given earlier
//   void finish(State&)                                writes the results
//
// and replaces those of the defaults below that it can do better.
template <class T>
struct Reducer {
  using Real = T;

  Measure<T> measure;

  // Which of the queries' points a query is. The filter needs them in order.
  INLINE int point_of(int query) const { return query; }

  // Whether a row can count, whatever its distance.
  template <class State>
  INLINE bool accepts(const State&, int) const {
    return true;
  }

  // Asked of nodes within reach, which are `gap` away.
  template <class State>
  INLINE Interest interest(const State&, const Node<T>&, Reduced<T> gap) const {
    return Interest::INSIDE;
  }

  // Takes in a node that was wanted WHOLE.
  template <class State>
  INLINE void absorb(State&, int) const {}

  // Of two equally near nodes, the lower goes first.
  INLINE int priority(int) const { return 0; }
};

// The queries of one launch. Threads past `stop` own none, but take part in their warp's votes.
struct Batch {
  int start;
  int stop;
  int has_workspace;

  INLINE bool is_active() const { return start + thread_number() < stop; }
  INLINE int query() const { return is_active() ? start + int(thread_number()) : stop - 1; }
  INLINE unsigned char* workspace() const { return has_workspace ? dynamic_shared() : nullptr; }
};

// One thread's query and its state.
template <class R>
struct Search {
  using T = typename R::Real;

  const R& reducer;
  const Point<T> query;
  const bool is_active;
  typename R::State state{};

  INLINE Search(const R& reducer, const Points<T>& queries, const Batch& batch)
      : reducer(reducer), query(queries[reducer.point_of(batch.query())]), is_active(batch.is_active()) {
    if (is_active) state = reducer.begin(batch.query(), batch.workspace());
  }

  INLINE Reduced<T> reach() const { return reducer.reach(state); }

  INLINE void finish() {
    if (is_active) reducer.finish(state);
  }
};
