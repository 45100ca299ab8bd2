// Points as the searches read them.
#pragma once
#include "metrics.cuh"

constexpr int LEAF = WARP;

template <class T>
struct Point {
  const T* first;
  int n_columns;

  INLINE T operator[](int column) const { return first[int64(column) * LEAF]; }
};

template <class T>
struct Points {
  const T* panels;  // (leaves, columns, LEAF); the last row repeats to the end of its leaf
  int count;
  int n_columns;

  INLINE int n_leaves() const { return (count + LEAF - 1) / LEAF; }
  INLINE const T* panel(int leaf) const { return panels + int64(leaf) * n_columns * LEAF; }
  INLINE Point<T> operator[](int row) const { return {panel(row / LEAF) + row % LEAF, n_columns}; }
};
