// A twin of everything in the kernels' platform.cuh.
#pragma once
#include "builtins.h"

#define PEAKWISE_EMULATED
#define INLINE inline
#define SHARED(Type, name, count) \
  Type* const name = static_cast<Type*>(emulator::shared_memory(__COUNTER__, sizeof(Type) * (count)))

inline unsigned char* dynamic_shared() {
  return static_cast<unsigned char*>(emulator::dynamic_shared_memory());
}

inline float add_rounded(float a, float b) { return a + b; }
inline float multiply_rounded(float a, float b) { return a * b; }
inline float root_rounded(float a) { return __builtin_sqrtf(a); }
inline double widen(float a) { return a; }

inline void copy_async(void* target, const void* source) { emulator::start_copy(target, source); }
using emulator::commit_copies;

template <int PENDING>
void wait_for_copies() {
  emulator::land_copies(PENDING);
}

namespace emulator {

// The float16 in the low or high half of a word.
inline float half_value(unsigned word, int half) {
  const unsigned bits = word >> 16 * half & 0xffff, exponent = bits >> 10 & 31;
  if (exponent == 31 || (exponent == 0 && bits & 0x3ff)) fail("a float16 that is not finite and normal");
  return __uint_as_float(bits >> 15 << 31 | (bits & 0x7fff) << 13) * 0x1p112f;
}

}  // namespace emulator

// Lane 4g + t holds, for column pair p (columns 2t + 8p and the next): rows g and g + 8 of a in words
// 2p and 2p + 1, and column g of b in word p. It gets columns 2t and 2t + 1 of rows g and g + 8.
// Every sum comes out low by nearly all that the filter's proof allows, which puts that proof to the test.
__attribute__((noinline)) inline void multiply_fragments(float (&sums)[4], const unsigned (&a)[4],
                                                         unsigned b0, unsigned b1, CALLING_LINE) {
  struct Share {
    float a[2][4], b[4];
  } own;
  for (int i = 0; i < 4; ++i) {
    own.a[0][i] = emulator::half_value(a[i / 2 * 2], i % 2);
    own.a[1][i] = emulator::half_value(a[i / 2 * 2 + 1], i % 2);
    own.b[i] = emulator::half_value(i < 2 ? b0 : b1, i % 2);
  }
  const Share* lanes = reinterpret_cast<const Share*>(emulator::exchange(~0u, own, line));
  static_assert(sizeof(Share) == sizeof(emulator::Message));
  const int quad = threadIdx.x % 32 / 4, member = threadIdx.x % 4;
  for (int result = 0; result < 4; ++result) {
    const int column = 2 * member + result % 2;
    double total = sums[result], magnitude = __builtin_fabs(total);
    for (int t = 0; t < 4; ++t) {
      for (int i = 0; i < 4; ++i) {
        const double product = lanes[4 * quad + t].a[result / 2][i] * lanes[4 * column + t].b[i];
        total += product;
        magnitude += __builtin_fabs(product);
      }
    }
    sums[result] = float(total - 0.95 * INSTRUCTION_ERROR * magnitude);
  }
}
