// Everything that is particular to NVIDIA hardware. The emulator of the tests defines a twin of each.
#pragma once

#ifndef PEAKWISE_EMULATED

#define INLINE __device__ __forceinline__
#define SHARED(Type, name, count) __shared__ Type name[count]

INLINE unsigned char* dynamic_shared() {
  extern __shared__ __align__(16) unsigned char bytes[];
  return bytes;
}

// CuPy compiles with -ftz=true, which the CPU does not share. These keep denormals and are never fused.

INLINE float add_rounded(float a, float b) {
  asm("add.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

INLINE float multiply_rounded(float a, float b) {
  asm("mul.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

INLINE float root_rounded(float a) {
  asm("sqrt.rn.f32 %0, %0;" : "+f"(a));
  return a;
}

INLINE double widen(float a) {
  double wide;
  asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(a));
  return wide;
}

// The rest needs compute capability 8.0.

// Starts a copy of 16 aligned bytes from global to shared memory.
INLINE void copy_async(void* target, const void* source) {
  const unsigned address = unsigned(__cvta_generic_to_shared(target));
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(source) : "memory");
}

INLINE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits for all but the last PENDING groups that this thread committed.
template <int PENDING>
INLINE void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

// sums (16 x 8, float32) += a (16 x 16, float16) times b (16 x 8, float16), spread over the warp.
INLINE void multiply_fragments(float (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

#endif
