// The metrics as pieces of the tile loop. metric.py defines them; the catalog names one as METRIC.
#pragma once
#include "basics.cuh"

// Has the same bits as on the CPU. It is never negative, so it compares as an integer, which
// unlike a float32 comparison tells denormals apart.
template <class T>
struct Reduced {
  T value;

  static INLINE Reduced endless() { return {T(infinity())}; }

  INLINE bool operator<(Reduced other) const { return bits_of(value) < bits_of(other.value); }
  INLINE bool operator<=(Reduced other) const { return !(other < *this); }
};

// Each metric replaces those of these steps that it takes differently.
struct Euclidean {
  // Takes in one column's difference, `direct`. Going round a period saves `opposite`: the same
  // difference for a row, the other extreme for a box.
  template <class T>
  static INLINE T add(T total, T direct, T opposite, const T* periods, int column) {
    return add_rounded(total, multiply_rounded(direct, direct));
  }

  template <class T>
  static INLINE T distance(T reduced, T factor, T largest) {
    return root_rounded(reduced);
  }

  static constexpr bool IS_ROOT = true;
};

template <class T>
INLINE T unless_endless(T reduced, T distance) {
  return reduced < T(infinity()) ? distance : reduced;
}

// The reduced distance times a factor, cut off where rounding takes it past the largest.
struct Scaled : Euclidean {
  template <class T>
  static INLINE T distance(T reduced, T factor, T largest) {
    const Reduced<T> scaled{multiply_rounded(reduced, factor)};
    return unless_endless(reduced, lesser(scaled, {largest}).value);
  }

  static constexpr bool IS_ROOT = false;
};

struct Arc : Euclidean {
  template <class T>
  static INLINE T distance(T reduced, T factor, T) {
    return unless_endless(reduced, T(asin(lesser(widen(root_rounded(reduced)) / 2, 1.0)) * factor));
  }

  static constexpr bool IS_ROOT = false;
};

struct Periodic : Euclidean {
  template <class T>
  static INLINE T add(T total, T direct, T opposite, const T* periods, int column) {
    const T shorter = lesser(magnitude(direct), periods[column] - magnitude(opposite));
    return Euclidean::add(total, shorter, shorter, periods, column);
  }
};

struct Manhattan : Scaled {
  template <class T>
  static INLINE T add(T total, T direct, T, const T*, int) {
    return add_rounded(total, magnitude(direct));
  }
};

struct Chebyshev : Scaled {
  template <class T>
  static INLINE T add(T total, T direct, T, const T*, int) {
    return greater(total, magnitude(direct));
  }
};

template <class T>
struct Measure {
  const T* periods;  // per column, where the metric has any
  T factor;
  T largest;

  // Rows and boxes round through the same steps, so a box never seems farther than a row in it.
  INLINE void add_column(Reduced<T>& total, int column, T direct, T opposite) const {
    total.value = METRIC::add(total.value, direct, opposite, periods, column);
  }

  INLINE void add_column(Reduced<T>& total, int column, T difference) const {
    add_column(total, column, difference, difference);
  }

  INLINE T distance(Reduced<T> reduced) const { return METRIC::distance(reduced.value, factor, largest); }

  // (distance * scale)^2
  INLINE double scaled_square(Reduced<T> reduced, double scale) const {
    if (METRIC::IS_ROOT) return widen(reduced.value) * scale * scale;
    const double scaled = widen(distance(reduced)) * scale;
    return scaled * scaled;
  }
};
