// The tile loop: reduced distances from a warp's queries to one leaf, folded into a reducer.
// `scan_leaves` visits every leaf; `walk_tree` only those that the reducer wants.
#pragma once
#include "reducer.cuh"

// `sums` start at 0.
template <class T>
INLINE void measure_leaf(const Measure<T>& measure, Point<T> query, const Points<T>& rows, int leaf,
                         Reduced<T> (&sums)[LEAF]) {
  const T* panel = rows.panel(leaf);
#pragma unroll 1
  for (int column = 0; column < rows.n_columns; ++column, panel += LEAF) {
    const T own = query[column];
#pragma unroll
    for (int first = 0; first < LEAF; first += Vector<T>::SIZE) {
      const Vector<T> others = load_vector(panel + first);
#pragma unroll
      for (int i = 0; i < Vector<T>::SIZE; ++i) {
        measure.add_column(sums[first + i], column, own - others.values[i]);
      }
    }
  }
}

// `tile` is this thread's column of a (LEAF, THREADS) array in shared memory. `wanted` has a bit per row.
template <int THREADS, class R, class T>
INLINE void fold_leaf(Search<R>& search, const Points<T>& rows, int leaf, Reduced<T>* tile,
                      unsigned wanted = ALL_LANES) {
  Reduced<T> sums[LEAF] = {};
  measure_leaf(search.reducer.measure, search.query, rows, leaf, sums);

  const Reduced<T> reach = search.reach();
  unsigned within = 0;
#pragma unroll
  for (int i = 0; i < LEAF; ++i) {
    tile[i * THREADS] = sums[i];
    within |= unsigned(sums[i] <= reach) << i;
  }
  within &= wanted & ALL_LANES >> (LEAF - lesser(LEAF, rows.count - leaf * LEAF));

  // Each lane goes through its own rows, so the warp takes as many turns as its busiest lane.
  while (within) {
    const int i = pop_lowest_bit(within), row = leaf * LEAF + i;
    if (search.reducer.accepts(search.state, row)) search.reducer.fold(search.state, row, tile[i * THREADS]);
  }
}

template <class R, int THREADS, class T = typename R::Real>
__global__ void __launch_bounds__(THREADS, 1)
    scan_leaves(R reducer, Points<T> queries, Batch batch, Points<T> rows) {
  SHARED(Reduced<T>, tiles, LEAF * THREADS);
  Search<R> search(reducer, queries, batch);
  for (int leaf = 0; leaf < rows.n_leaves(); ++leaf) {
    if (search.is_active) fold_leaf<THREADS>(search, rows, leaf, tiles + threadIdx.x);
    __syncwarp();  // lanes that drift apart would no longer share their loads
  }
  search.finish();
}

// Complete and implicit: the root is node 1, node v has children 2v and 2v + 1, and leaves have height 0.
template <class T>
struct Tree {
  const T* lows;  // (nodes, columns)
  const T* highs;
  int height;

  INLINE int first_leaf(int node, int node_height) const { return (node << node_height) - (1 << height); }

  INLINE Node<T> node(int id, Point<T> query) const {
    const int64 offset = int64(id) * query.n_columns;
    return {id, lows + offset, highs + offset, query};
  }
};

// A warp searches depth first as one, taking first the child that most of its queries are nearer to.
template <class R, int THREADS, class T = typename R::Real>
__global__ void __launch_bounds__(THREADS, 1)
    walk_tree(R reducer, Points<T> queries, Batch batch, Points<T> rows, Tree<T> tree) {
  SHARED(Reduced<T>, tiles, LEAF * THREADS);
  Search<R> search(reducer, queries, batch);
  int node = 1, height = tree.height;
  unsigned waiting = 0;  // the whole stack: bit h says that the sibling at height h is still to come
  Reduced<T> gap = tree.node(node, search.query).nearest(reducer.measure);
  while (true) {
    const int leaf = tree.first_leaf(node, height);
    Interest interest = Interest::NONE;
    if (search.is_active && leaf < rows.n_leaves() && gap <= search.reach()) {
      interest = reducer.interest(search.state, tree.node(node, search.query), gap);
    }
    const bool looks_inside = interest == Interest::INSIDE;

    if (!any_lane(looks_inside)) {
      if (interest == Interest::WHOLE) reducer.absorb(search.state, node);
    } else if (height == 0) {
      if (interest != Interest::NONE) fold_leaf<THREADS>(search, rows, leaf, tiles + threadIdx.x);
    } else {
      const Reduced<T> left = tree.node(2 * node, search.query).nearest(reducer.measure);
      const Reduced<T> right = tree.node(2 * node + 1, search.query).nearest(reducer.measure);
      const int votes = count_lanes(looks_inside && right < left) - count_lanes(looks_inside && left < right);
      const bool right_first =
          votes ? votes > 0 : reducer.priority(2 * node + 1) < reducer.priority(2 * node);
      node = 2 * node + right_first;
      gap = right_first ? right : left;
      waiting |= 1u << --height;
      continue;
    }

    if (!waiting) break;
    const int next_height = pop_lowest_bit(waiting);
    node = (node >> (next_height - height)) ^ 1;
    height = next_height;
    gap = tree.node(node, search.query).nearest(reducer.measure);
  }
  search.finish();
}
