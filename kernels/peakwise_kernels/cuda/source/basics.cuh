// Small tools that all kernels share. NVRTC has no standard headers.
#pragma once
#include "platform.cuh"

using int64 = long long;
using uint64 = unsigned long long;

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffu;

INLINE int64 thread_number() { return int64(blockIdx.x) * blockDim.x + threadIdx.x; }
INLINE bool any_lane(bool condition) { return __any_sync(ALL_LANES, condition); }
INLINE int count_lanes(bool condition) { return __popc(__ballot_sync(ALL_LANES, condition)); }

// The value of the lane whose number differs from this one's in the bits of `step`.
template <class T>
INLINE T from_partner(T value, int step) {
  return __shfl_sync(ALL_LANES, value, threadIdx.x % WARP ^ step);
}

// Clears the lowest set bit, and returns its place.
INLINE int pop_lowest_bit(unsigned& mask) {
  const int place = __ffs(mask) - 1;
  mask &= mask - 1;
  return place;
}

template <class T>
INLINE T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
INLINE T greater(T a, T b) {
  return a < b ? b : a;
}

INLINE float magnitude(float value) { return fabsf(value); }
INLINE double magnitude(double value) { return fabs(value); }

INLINE double infinity() { return __longlong_as_double(0x7ff0000000000000); }

INLINE unsigned bits_of(float value) { return __float_as_uint(value); }
INLINE uint64 bits_of(double value) { return __double_as_longlong(value); }

INLINE double add_rounded(double a, double b) { return __dadd_rn(a, b); }
INLINE double multiply_rounded(double a, double b) { return __dmul_rn(a, b); }
INLINE double root_rounded(double a) { return __dsqrt_rn(a); }
INLINE double widen(double a) { return a; }

// As many values as one 16-byte load brings.
template <class T>
struct alignas(16) Vector {
  static constexpr int SIZE = 16 / sizeof(T);
  T values[SIZE];
};

template <class T>
INLINE Vector<T> load_vector(const T* aligned) {
  return *reinterpret_cast<const Vector<T>*>(aligned);
}
