// A sketch of points: centred, scaled and rounded to float16, in the order that tensor cores read.
// docs/gpu.md proves that the bounds here never rule out a row within reach.
#pragma once
#include "points.cuh"

constexpr int STEP = 16;  // columns per tensor-core instruction

// One lane's share of 16 rows and STEP columns. Lane 4g + t holds, of rows 4g + 2f and 4g + 2f + 1 of a
// leaf (f numbers its two fragments), columns 2t and 2t + 1 in words 0 and 1, and those plus 8 in 2 and 3.
// In this order the four lanes of a quad get the products of the four queries that they own.
using Fragment = Vector<unsigned>;
constexpr int FRAGMENTS_PER_STEP = 2 * WARP;

struct Sketch {
  Fragment* fragments;  // (leaves, steps, 2, WARP)
  float* floors;        // per row, padded to a whole leaf: half its squared norm, less its share of the error
  int n_steps;

  INLINE Fragment* at(int leaf, int step) const {
    return fragments + (int64(leaf) * n_steps + step) * FRAGMENTS_PER_STEP;
  }
};

struct Half {
  unsigned bits;
  float value;
};

// Saturates, and makes no denormals. The error is measured afterwards, so the rounding need not be ideal.
INLINE Half round_to_half(double exact) {
  constexpr double SMALLEST = 1.0 / 16384, LARGEST = 65504;
  const double magnitude = lesser(greater(exact, -exact), LARGEST);
  if (magnitude < SMALLEST) return {0, 0};
  const unsigned rounded = (bits_of(float(magnitude)) + 0x1000) >> 13, is_negative = exact < 0;
  return {is_negative << 15 | (rounded - ((127 - 15) << 10)),
          __uint_as_float(is_negative << 31 | rounded << 13)};
}

// One thread for each row, and for the padding of the last leaf.
template <class T>
__global__ void make_sketch(Points<T> points, const double* center, double scale, double norm_factor,
                            double error_factor, Sketch sketch) {
  if (thread_number() >= points.n_leaves() * LEAF) return;
  const int row = int(thread_number()), quad = row % LEAF / 4, fragment = row % 4 / 2;
  const Point<T> point = points[row];
  double norm = 0, error = 0;
  for (int first = 0; first < sketch.n_steps * STEP; first += 2) {
    unsigned word = 0;
    for (int column = first; column < lesser(first + 2, points.n_columns); ++column) {
      const double exact = (widen(point[column]) - center[column]) * scale;
      const Half half = round_to_half(exact);
      norm += double(half.value) * half.value;
      error += (exact - half.value) * (exact - half.value);
      word |= half.bits << 16 * (column - first);
    }
    Fragment& target = sketch.at(row / LEAF, first / STEP)[fragment * WARP + 4 * quad + first % 8 / 2];
    target.values[row % 2 + 2 * (first % STEP / 8)] = word;
  }
  sketch.floors[row] = float(norm_factor * norm - error_factor * error);
}
