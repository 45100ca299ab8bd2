// Searching in many dimensions. Tensor cores rule out most pairs from their float16 sketches; the
// few that remain get their exact distance, so results have the same bits as on every other route.
#pragma once
#include "exact_rows.cuh"
#include "reducer.cuh"
#include "sketch.cuh"

// Turns a reach into the scale of the sketches. A pair is ruled out only if
// allowance(query) - floor(row) + dot(query, row) is negative.
struct Bound {
  double factor;
  double underflow;

  INLINE float allowance(double reach, float floor) const {
    constexpr double KEEPS_ALL = 1e30, ABOVE_ZERO = 1e-20;
    return float(lesser(factor * (reach + underflow) + ABOVE_ZERO - floor, KEEPS_ALL));
  }
};

// A tile is LEAVES leaves. A stage holds STEPS steps of one tile.
template <int LEAVES, int STEPS>
struct Stage {
  Fragment fragments[LEAVES][STEPS * FRAGMENTS_PER_STEP];
  float floors[LEAVES][LEAF];
};

// Streams the rows' sketch through a ring of stages in shared memory, tile after tile, wrapping around.
template <int THREADS, int LEAVES, int STEPS, int STAGES>
struct Pipeline {
  using Ring = Stage<LEAVES, STEPS>;
  static_assert(STAGES >= 2 && STEPS * FRAGMENTS_PER_STEP % THREADS == 0 && LEAVES * LEAF / 4 <= THREADS);

  Ring* ring;
  const Sketch& sketch;
  int n_leaves;
  int first_leaf;  // of the tile to fetch next
  int step = 0, slot = 0;

  INLINE int tile_after(int leaf) const { return leaf + LEAVES < n_leaves ? leaf + LEAVES : 0; }

  INLINE void fetch() {
    Ring& stage = ring[slot];
#pragma unroll
    for (int leaf = 0; leaf < LEAVES; ++leaf) {
      const Fragment* source = sketch.at(lesser(first_leaf + leaf, n_leaves - 1), step) + threadIdx.x;
#pragma unroll
      for (int first = 0; first < STEPS * FRAGMENTS_PER_STEP; first += THREADS) {
        copy_async(&stage.fragments[leaf][first + threadIdx.x], source + first);
      }
    }
    const int leaf = 4 * threadIdx.x / LEAF, row = 4 * threadIdx.x % LEAF;
    if (step == 0 && leaf < LEAVES) {
      copy_async(&stage.floors[leaf][row],
                 sketch.floors + lesser(first_leaf + leaf, n_leaves - 1) * LEAF + row);
    }
    commit_copies();
    slot = (slot + 1) % STAGES;
    step += STEPS;
    if (step == sketch.n_steps) {
      step = 0;
      first_leaf = tile_after(first_leaf);
    }
  }

  INLINE void fill() {
    for (int i = 0; i < STAGES - 1; ++i) fetch();
  }

  // The one barrier both publishes the oldest stage and frees the one that was read last.
  INLINE const Ring& next() {
    wait_for_copies<STAGES - 2>();
    __syncthreads();
    fetch();
    return ring[slot];
  }
};

// A lane's part of the scores of its warp's queries against one tile: its quad's four queries against
// eight rows of each leaf, from row 8 * (lane % 4) on.
template <int LEAVES, int STEPS>
struct Scores {
  static_assert(8 * LEAVES <= 32, "a lane keeps one bit for each of its rows");
  float sums[LEAVES][2][4][4];  // the last three: the queries' fragment, row % 4, the instruction's results

  INLINE float& at(int query, int leaf, int row) {
    return sums[leaf][query / 2][row % 4][query % 2 * 2 + row / 4];
  }

  INLINE void reset(const float (&allowances)[4], const Stage<LEAVES, STEPS>& stage) {
#pragma unroll
    for (int leaf = 0; leaf < LEAVES; ++leaf) {
#pragma unroll
      for (int first = 0; first < 8; first += 4) {
        const Vector<float> floors = load_vector(&stage.floors[leaf][threadIdx.x % 4 * 8 + first]);
#pragma unroll
        for (int i = 0; i < 16; ++i)
          at(i / 4, leaf, first + i % 4) = allowances[i / 4] - floors.values[i % 4];
      }
    }
  }

  INLINE void add_products(const Fragment (&queries)[2 * STEPS], const Stage<LEAVES, STEPS>& stage) {
#pragma unroll
    for (int i = 0; i < 2 * STEPS; ++i) {
#pragma unroll
      for (int leaf = 0; leaf < LEAVES; ++leaf) {
        const Fragment rows = stage.fragments[leaf][i * WARP + threadIdx.x % WARP];
#pragma unroll
        for (int pair = 0; pair < 4; ++pair) {
          const int half = pair / 2, parity = pair % 2;
          multiply_fragments(sums[leaf][half][i % 2 * 2 + parity], queries[i / 2 * 2 + half].values,
                             rows.values[parity], rows.values[parity + 2]);
        }
      }
    }
  }

  // Of the pipeline's next tile. `own` is this lane's first fragment of the queries.
  template <class Source>
  INLINE void compute(Source& pipeline, const Fragment* own, const float (&allowances)[4]) {
    int step = 0;
    do {
      Fragment fragments[2 * STEPS];
#pragma unroll
      for (int i = 0; i < 2 * STEPS; ++i) fragments[i] = own[step * FRAGMENTS_PER_STEP + i * WARP];
      const Stage<LEAVES, STEPS>& stage = pipeline.next();
      if (step == 0) reset(allowances, stage);
      add_products(fragments, stage);
      step += STEPS;
    } while (step < pipeline.sketch.n_steps);
  }

  // Bit 8 * leaf + row is set where the score is not negative.
  INLINE unsigned survivors(int query) {
    unsigned signs = ALL_LANES;
#pragma unroll
    for (int bit = 8 * LEAVES - 1; bit >= 0; --bit) {
      signs = __funnelshift_l(bits_of(at(query, bit / 8, bit % 8)), signs, 1);
    }
    return ~signs;
  }
};

// A thread's rows that wait for their exact distance. A warp settles its queues together, when one
// is full: settling each row as it comes would leave all other lanes idle.
template <int THREADS>
struct Queue {
  static constexpr int CAPACITY = 16;
  int* rows;  // this thread's column of a (CAPACITY, THREADS) array in shared memory
  int size = 0;

  INLINE void push(int row) { rows[size++ * THREADS] = row; }

  template <class R, class T>
  INLINE void settle(Search<R>& search, const ExactRows<T>& exact) {
    for (int i = 0; i < size; ++i) {
      const int row = rows[i * THREADS];
      const Reduced<T> reduced = exact.distance(search.reducer.measure, search.query, row);
      if (reduced <= search.reach()) search.reducer.fold(search.state, row, reduced);
    }
    size = 0;
  }
};

// Dynamic shared memory holds the ring, so the reducer gets no workspace.
template <class R, int THREADS, int LEAVES, int STEPS, int STAGES, class T = typename R::Real>
__global__ void __launch_bounds__(THREADS, 1)
    scan_filtered(R reducer, Points<T> queries, Batch batch, ExactRows<T> exact, Sketch row_sketch,
                  Sketch query_sketch, Bound bound) {
  SHARED(int, queued, Queue<THREADS>::CAPACITY* THREADS);
  SHARED(unsigned, survivors, 4 * THREADS);
  Search<R> search(reducer, queries, batch);
  Queue<THREADS> queue{queued + threadIdx.x};
  const int lane = threadIdx.x % WARP;
  const Fragment* own = query_sketch.at(batch.query() / LEAF, 0) + lane;

  float allowances[4];
  auto share_allowances = [&] {
    const float floor = query_sketch.floors[batch.query()];
    const float allowance = search.is_active ? bound.allowance(widen(search.reach().value), floor) : 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) allowances[i] = __shfl_sync(ALL_LANES, allowance, lane / 4 * 4 + i);
  };
  share_allowances();

  // Queries in the index's order find near rows soonest at their own place in it.
  const int n_leaves = (exact.count + LEAF - 1) / LEAF, n_tiles = (n_leaves + LEAVES - 1) / LEAVES;
  int first_leaf = int((batch.start + int64(blockIdx.x) * THREADS) * n_tiles / queries.count) * LEAVES;
  Pipeline<THREADS, LEAVES, STEPS, STAGES> pipeline{reinterpret_cast<Stage<LEAVES, STEPS>*>(dynamic_shared()),
                                                    row_sketch, n_leaves, first_leaf};
  pipeline.fill();

  for (int tile = 0; tile < n_tiles; ++tile, first_leaf = pipeline.tile_after(first_leaf)) {
    Scores<LEAVES, STEPS> scores;
    scores.compute(pipeline, own, allowances);

    // The lanes of a quad hand each query's bits to its owner.
    unsigned any_survivor = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const unsigned bits = scores.survivors(i);
      survivors[threadIdx.x % 4 * THREADS + threadIdx.x / 4 * 4 + i] = bits;
      any_survivor |= bits;
    }
    __syncwarp();
    if (!any_lane(any_survivor)) continue;

#pragma unroll 1
    for (int part = 0; part < 4; ++part) {
      unsigned bits = search.is_active ? survivors[part * THREADS + threadIdx.x] : 0;
      while (any_lane(bits)) {
        if (bits) {
          const int bit = pop_lowest_bit(bits), row = (first_leaf + bit / 8) * LEAF + 8 * part + bit % 8;
          if (row < exact.count && reducer.accepts(search.state, row)) queue.push(row);
        }
        if (any_lane(queue.size == queue.CAPACITY)) {
          queue.settle(search, exact);
          share_allowances();
        }
      }
    }
  }
  wait_for_copies<0>();
  queue.settle(search, exact);
  search.finish();
}
