// The part of CUDA C++ that the kernels use, for g++. Grids and blocks have one dimension.
#pragma once
#include "scheduler.h"

#define __global__
#define __launch_bounds__(...)
#define CALLING_LINE int line = __builtin_LINE()

namespace emulator {

template <class To, class From>
To read_as(const From& value) {
  static_assert(sizeof(To) <= sizeof(From));
  To result;
  __builtin_memcpy(&result, &value, sizeof result);
  return result;
}

template <class T>
const Message* exchange(unsigned mask, const T& value, int line) {
  static_assert(sizeof(T) <= sizeof(Message));
  return exchange(mask, &value, sizeof value, line);
}

}  // namespace emulator

inline void __syncthreads(CALLING_LINE) { emulator::wait_for_block(line); }
inline void __syncwarp(unsigned mask = ~0u, CALLING_LINE) { emulator::exchange(mask, 0, line); }

template <class T>
T __shfl_sync(unsigned mask, T value, int lane, CALLING_LINE) {
  return emulator::read_as<T>(emulator::exchange(mask, value, line)[lane % 32]);
}

inline unsigned __ballot_sync(unsigned mask, bool condition, CALLING_LINE) {
  const emulator::Message* lanes = emulator::exchange(mask, condition, line);
  unsigned votes = 0;
  for (int lane = 0; lane < 32; ++lane) votes |= unsigned(lanes[lane].bytes[0]) << lane;
  return votes;
}

inline bool __any_sync(unsigned mask, bool condition, CALLING_LINE) {
  return __ballot_sync(mask, condition, line);
}

// Fibers are never pre-empted, so this never meets another thread halfway.
inline int atomicCAS(int* address, int expected, int value) {
  return __sync_val_compare_and_swap(address, expected, value);
}

template <class T>
T atomicAdd(T* address, T value) {
  static_assert(T(1) / 2 == 0, "Atomic sums of floats depend on the order of arrival.");
  return __sync_fetch_and_add(address, value);
}

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return ((static_cast<unsigned long long>(high) << 32 | low) << shift % 32) >> 32;
}

inline unsigned __float_as_uint(float value) { return emulator::read_as<unsigned>(value); }
inline float __uint_as_float(unsigned bits) { return emulator::read_as<float>(bits); }
inline long long __double_as_longlong(double value) { return emulator::read_as<long long>(value); }
inline double __longlong_as_double(long long bits) { return emulator::read_as<double>(bits); }

inline double __dadd_rn(double a, double b) { return a + b; }
inline double __dmul_rn(double a, double b) { return a * b; }
inline double __dsqrt_rn(double a) { return __builtin_sqrt(a); }
inline float exp(float a) { return __builtin_expf(a); }
extern "C" double exp(double) noexcept;
extern "C" double log(double) noexcept;
extern "C" double asin(double) noexcept;
extern "C" double fabs(double) noexcept;
extern "C" float fabsf(float) noexcept;
