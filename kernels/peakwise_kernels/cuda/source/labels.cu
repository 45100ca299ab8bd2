// Reductions per label, over values sorted by label. No atomics: every run adds in the same order.
#include "basics.cuh"

struct Sum {
  static INLINE double combine(double a, double b) { return a + b; }
};

struct Maximum {
  static INLINE double combine(double a, double b) { return greater(a, b); }
};

// Each label's values, `stride` apart, are combined `fan_in` at a time into the first of them.
// Label l has the places from `bounds[l]` to `bounds[l + 1]`. Each place has `width` values.
template <class Operation>
__global__ void combine_runs(double* values, const int* labels, int count, const int64* bounds, int width,
                             int stride, int fan_in) {
  const int64 place = thread_number() / width, span = int64(stride) * fan_in;
  if (place >= count || (place - bounds[labels[place]]) % span) return;
  const int64 stop = lesser(place + span, bounds[labels[place] + 1]);
  double* const column = values + thread_number() % width;
  double result = column[place * width];
  for (int64 other = place + stride; other < stop; other += stride) {
    result = Operation::combine(result, column[other * width]);
  }
  column[place * width] = result;
}
