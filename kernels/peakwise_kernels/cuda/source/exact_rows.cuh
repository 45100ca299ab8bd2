// Exact distances to single rows.
#pragma once
#include "points.cuh"

// The searched rows once more, row by row, so that each lane can read another.
template <class T>
struct ExactRows {
  const T* values;  // (count, width)
  int count;
  int width;  // a whole number of vectors

  INLINE Reduced<T> distance(const Measure<T>& measure, Point<T> query, int row) const {
    Reduced<T> total{};
#pragma unroll 8
    for (int first = 0; first < width; first += Vector<T>::SIZE) {
      const Vector<T> others = load_vector(values + int64(row) * width + first);
#pragma unroll
      for (int i = 0; i < Vector<T>::SIZE; ++i) {
        const int column = first + i;
        if (column < query.n_columns) measure.add_column(total, column, query[column] - others.values[i]);
      }
    }
    return total;
  }
};
