// Counts and look-ups on tables of codes. One thread owns one row; columns are stored one after another,
// so a warp's loads are adjacent.
#include "basics.cuh"

constexpr double TIE = 1e-9;

template <class Code>
struct Codes {
  const Code* columns;
  const int* starts;
  int n_columns;
  int n_rows;

  INLINE Code at(int column, int64 row) const { return columns[int64(column) * n_rows + row]; }
  INLINE int64 slot(int column, int64 row) const { return starts[column] + at(column, row); }

  // `total` plus the entries for the row's slots, which lie `stride` apart.
  INLINE double add_up(int64 row, const double* entries, int stride, double total) const {
    for (int column = 0; column < n_columns; ++column) total += entries[slot(column, row) * stride];
    return total;
  }

  INLINE int count_matches(int64 row, const Code* patterns, int pattern) const {
    const Code* wanted = patterns + int64(pattern) * n_columns;
    int matches = 0;
    for (int column = 0; column < n_columns; ++column) matches += at(column, row) == wanted[column];
    return matches;
  }
};

// A row has the labels of its `marks` if there are any, and else one in `labels`, less any in `previous`.
// A table that fits is counted in shared memory first, where few threads contend for an entry.
template <class Code>
__global__ void tally(Codes<Code> codes, const int* labels, const int* previous, const unsigned* marks,
                      int n_labels, int n_threads, int* counts) {
  constexpr int ROOM = 8192;
  SHARED(int, near, ROOM);
  const int64 size = int64(codes.starts[codes.n_columns]) * n_labels;
  const int n_near = size <= ROOM ? int(size) : 0;
  for (int entry = threadIdx.x; entry < n_near; entry += blockDim.x) near[entry] = 0;
  __syncthreads();
  int* const target = n_near ? near : counts;
  for (int64 row = thread_number(); row < codes.n_rows; row += n_threads) {
    const auto add = [&](int label, int step) {
      if (label < 0) return;
      for (int column = 0; column < codes.n_columns; ++column) {
        atomicAdd(target + codes.slot(column, row) * n_labels + label, step);
      }
    };
    if (marks) {
      for (int first = 0; first < n_labels; first += 32) {
        for (unsigned word = marks[int64(first / 32) * codes.n_rows + row]; word;) {
          add(first + pop_lowest_bit(word), 1);
        }
      }
    } else if (const int old = previous ? previous[row] : -1; old != labels[row]) {
      add(labels[row], 1);
      add(old, -1);
    }
  }
  __syncthreads();
  for (int entry = threadIdx.x; entry < n_near; entry += blockDim.x) {
    if (near[entry]) atomicAdd(counts + entry, near[entry]);
  }
}

template <class Code>
__global__ void row_sums(Codes<Code> codes, const double* values, double* sums) {
  const int64 row = thread_number();
  if (row < codes.n_rows) sums[row] = codes.add_up(row, values, 1, 0);
}

template <class Code>
__global__ void mark_sums(Codes<Code> codes, const double* table, int width, double least, unsigned* marks) {
  const int64 row = thread_number();
  if (row >= codes.n_rows) return;
  unsigned word = 0;
  for (int bit = 0; bit < width; ++bit) {
    word |= unsigned(codes.add_up(row, table + bit, width, 0) >= least) << bit;
  }
  marks[row] = word;
}

struct Scoring {
  const double* table;
  const double* bias;
  int n_clusters;
  double floor;
  double handicap;
};

// `own` and `marks` may be null.
template <class Code>
__global__ void best_clusters(Codes<Code> codes, Scoring scoring, const int* own, const unsigned* marks,
                              int* labels) {
  const int64 row = thread_number();
  if (row >= codes.n_rows) return;
  const int label = own ? own[row] : -1;
  const auto score = [&](int cluster) {
    return codes.add_up(row, scoring.table + cluster, scoring.n_clusters, scoring.bias[cluster]);
  };
  const auto score_of_other = [&](int cluster) {
    const bool is_marked = !marks || marks[int64(cluster / 32) * codes.n_rows + row] >> cluster % 32 & 1;
    return is_marked && cluster != label ? score(cluster) : -infinity();
  };
  double top = -infinity(), top_before = -infinity();
  int best = 0;
  for (int cluster = 0; cluster < scoring.n_clusters; ++cluster) {
    if (const double other = score_of_other(cluster); other > top) {
      top_before = top;
      top = other;
      best = cluster;
    }
  }
  const double bar = greater(scoring.floor, label < 0 ? -infinity() : score(label) - scoring.handicap + TIE);
  if (top <= bar) {
    best = label;
  } else if (top_before >= top - TIE) {
    for (best = 0; score_of_other(best) < top - TIE;) ++best;
  }
  labels[row] = best;
}

struct Numbers {
  const double* columns;
  const double* means;
  int n_columns;
};

// With no numbers and a `gamma` of 1, the cost is the count of mismatches.
template <class Code, class Cost>
__global__ void nearest_patterns(Codes<Code> codes, const Code* modes, int n_modes, Numbers numbers,
                                 Cost gamma, int* labels, Cost* costs) {
  const int64 row = thread_number();
  if (row >= codes.n_rows) return;
  int best = 0;
  Cost least = 0;
  for (int label = 0; label < n_modes; ++label) {
    Cost cost = gamma * (codes.n_columns - codes.count_matches(row, modes, label));
    const double* means = numbers.means + int64(label) * numbers.n_columns;
    for (int64 column = 0; column < numbers.n_columns; ++column) {
      const double difference = numbers.columns[column * codes.n_rows + row] - means[column];
      cost += difference == difference ? difference * difference : 0.0;
    }
    if (label == 0 || cost < least) {
      best = label;
      least = cost;
    }
  }
  labels[row] = best;
  costs[row] = least;
}

template <class Code>
struct Neighborhood {
  const Code* patterns;
  const int* sizes;
  const int* needed;

  INLINE bool holds(int pattern, const Codes<Code>& codes, int64 row, int size) const {
    return codes.count_matches(row, patterns, pattern) >= needed[sizes[pattern] + size];
  }
};

// `adjacency` is (words, rows), with a bit for each of a row's neighbours. One thread fills one word.
template <class Code>
__global__ void mark_neighbors(Codes<Code> codes, Neighborhood<Code> neighborhood, unsigned* adjacency) {
  const int64 row = thread_number() % codes.n_rows, first = thread_number() / codes.n_rows * 32;
  if (first >= codes.n_rows) return;
  unsigned word = 0;
  for (int other = int(first); other < lesser(first + 32, int64(codes.n_rows)); ++other) {
    const bool is_neighbor = other != row && neighborhood.holds(other, codes, row, neighborhood.sizes[row]);
    word |= unsigned(is_neighbor) << other % 32;
  }
  adjacency[thread_number()] = word;
}

// One thread counts for one pair, into a condensed matrix.
__global__ void count_links(const unsigned* adjacency, int n_rows, double* links) {
  const int64 row = thread_number() / n_rows, other = thread_number() % n_rows;
  if (other <= row) return;
  int shared = 0;
  for (int64 word = 0; word * 32 < n_rows; ++word) {
    shared += __popc(adjacency[word * n_rows + row] & adjacency[word * n_rows + other]);
  }
  links[row * (2 * int64(n_rows) - row - 3) / 2 - 1 + other] = shared;
}

template <class Code>
__global__ void most_neighbors(Codes<Code> codes, const int* sizes, Neighborhood<Code> neighborhood,
                               const int* bounds, const double* divisors, int n_clusters, int* labels) {
  const int64 row = thread_number();
  if (row >= codes.n_rows) return;
  int best = -1;
  double top = 0;
  for (int cluster = 0; cluster < n_clusters; ++cluster) {
    int found = 0;
    for (int pattern = bounds[cluster]; pattern < bounds[cluster + 1]; ++pattern) {
      found += neighborhood.holds(pattern, codes, row, sizes[row]);
    }
    if (const double score = found / divisors[cluster]; score > top + TIE) {
      best = cluster;
      top = score;
    }
  }
  labels[row] = best;
}
