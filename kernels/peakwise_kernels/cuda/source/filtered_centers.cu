// k-means on tensor cores. The filter rules out most centres only for a row that starts from a near one.
#include "filter.cuh"
#include "reducers/centers.cuh"

// The centre whose sketch is nearest to each row's. A wrong guess costs time, and changes no result.
template <int THREADS, int LEAVES, int STEPS, int STAGES>
__global__ void __launch_bounds__(THREADS, 1)
    guess_centers(Sketch rows, int n_rows, Sketch centers, int n_centers, int* labels) {
  const Batch batch{0, n_rows, false};
  const int member = threadIdx.x % 4, n_leaves = (n_centers + LEAF - 1) / LEAF;
  const Fragment* own = rows.at(batch.query() / LEAF, 0) + threadIdx.x % WARP;
  Pipeline<THREADS, LEAVES, STEPS, STAGES> pipeline{reinterpret_cast<Stage<LEAVES, STEPS>*>(dynamic_shared()),
                                                    centers, n_leaves, 0};
  pipeline.fill();

  struct Guess {
    float score = float(-infinity());
    int center = 0;

    INLINE void consider(Guess other) {
      if (other.score > score) *this = other;
    }
  } guesses[4];
  const float no_allowances[4] = {};
  for (int first_leaf = 0; first_leaf < n_leaves; first_leaf += LEAVES) {
    Scores<LEAVES, STEPS> scores;
    scores.compute(pipeline, own, no_allowances);
#pragma unroll
    for (int i = 0; i < 4 * 8 * LEAVES; ++i) {
      const int query = i % 4, leaf = i / 32, row = i / 4 % 8;
      guesses[query].consider({scores.at(query, leaf, row), (first_leaf + leaf) * LEAF + 8 * member + row});
    }
  }
  wait_for_copies<0>();

#pragma unroll
  for (int query = 0; query < 4; ++query) {
    Guess& guess = guesses[query];
#pragma unroll
    for (int step = 1; step < 4; step *= 2) {
      guess.consider({from_partner(guess.score, step), from_partner(guess.center, step)});
    }
    // The last centre repeats to the end of its leaf.
    if (query == member && batch.is_active()) labels[batch.query()] = lesser(guess.center, n_centers - 1);
  }
}
