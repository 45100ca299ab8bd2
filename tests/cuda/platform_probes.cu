// Shows what each wrapper of platform.cuh does, one at a time.
#include "basics.cuh"

__global__ void round_floats(const float* a, const float* b, float* results, double* wide) {
  const int64 i = thread_number();
  results[3 * i] = add_rounded(multiply_rounded(a[i], a[i]), b[i]);
  results[3 * i + 1] = multiply_rounded(a[i], b[i]);
  results[3 * i + 2] = root_rounded(b[i]);
  wide[i] = widen(b[i]);
}

// Each thread copies two vectors, in two groups, and hands them to its opposite.
__global__ void copy_reversed(const Vector<unsigned>* source, Vector<unsigned>* target) {
  Vector<unsigned>* staged = reinterpret_cast<Vector<unsigned>*>(dynamic_shared());
  const int own = threadIdx.x, size = blockDim.x;
  for (int group = 0; group < 2; ++group) {
    copy_async(staged + group * size + own, source + group * size + own);
    commit_copies();
  }
  wait_for_copies<1>();
  __syncthreads();
  target[own] = staged[size - 1 - own];
  wait_for_copies<0>();
  __syncthreads();
  target[size + own] = staged[2 * size - 1 - own];
}

__global__ void multiply(const Vector<unsigned>* a, const unsigned* b, Vector<float>* sums) {
  const int64 i = thread_number();
  Vector<float> own = sums[i];
  multiply_fragments(own.values, a[i].values, b[2 * i], b[2 * i + 1]);
  sums[i] = own;
}
