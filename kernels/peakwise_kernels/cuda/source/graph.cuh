// Neighbour lists, nearest first.
#pragma once
#include "basics.cuh"

template <class T>
struct Graph {
  const T* distances;  // (n_rows, width)
  const int* indices;
  int n_rows;
  int width;

  INLINE T distance(int64 row, int slot) const { return distances[row * width + slot]; }
  INLINE int neighbor(int64 row, int slot) const { return indices[row * width + slot]; }
};
