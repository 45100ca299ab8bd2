// Points as the searches read them, and the squared distance between two.
#pragma once
#include "basics.cuh"

constexpr int LEAF = WARP;

// Has the same bits as on the CPU. It is never negative, so it compares as an integer, which
// unlike a float32 comparison tells denormals apart.
template <class T>
struct Squared {
  T value;

  static INLINE Squared endless() { return {T(infinity())}; }

  // Rows and boxes round through the same steps, so a box never seems farther than a row in it.
  INLINE void add_column(T difference) {
    value = add_rounded(value, multiply_rounded(difference, difference));
  }

  INLINE T root() const { return root_rounded(value); }
  INLINE bool operator<(Squared other) const { return bits_of(value) < bits_of(other.value); }
  INLINE bool operator<=(Squared other) const { return !(other < *this); }
};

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
