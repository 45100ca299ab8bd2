// Keeps every distance.
#pragma once
#include "reducer.cuh"

template <class T>
struct Matrix : Reducer<T> {
  T* distances;  // results, (rows, queries)
  int n_queries;

  using State = int;  // the query

  INLINE State begin(int query, unsigned char*) const { return query; }
  INLINE Squared<T> reach(State) const { return Squared<T>::endless(); }

  INLINE void fold(State query, int row, Squared<T> squared) const {
    distances[int64(row) * n_queries + query] = squared.root();
  }

  INLINE void finish(State) const {}
};
