// Passes over neighbour lists that find basins and the edges between them, one thread for each row.
#include "graph.cuh"

template <class T>
__global__ void log_spreads(Graph<T> graph, double* spreads) {
  const int64 row = thread_number();
  if (row >= graph.n_rows) return;
  // One logarithm of a product serves many ratios.
  const double scale = 1 / greater(double(graph.distance(row, graph.width - 1)), 1e-300);
  double product = 1, total = 0;
  for (int slot = 0; slot < graph.width - 1; ++slot) {
    product *= greater(graph.distance(row, slot) * scale, 1e-16);
    if (product < 1e-280) {
      total -= log(product);
      product = 1;
    }
  }
  spreads[row] = (total - log(product)) / greater(graph.width - 1, 1);
}

template <class T>
__global__ void list_means(Graph<T> graph, const int* reach, const double* values, double* means) {
  const int64 row = thread_number();
  if (row >= graph.n_rows) return;
  double total = values[row];
  for (int slot = 0; slot < reach[row]; ++slot) total += values[graph.neighbor(row, slot)];
  means[row] = total / (reach[row] + 1);
}

template <class T>
__global__ void uphill_links(Graph<T> graph, const int* reach, const double* heights, const int* tie_order,
                             int* links) {
  const int64 row = thread_number();
  if (row >= graph.n_rows) return;
  int link = int(row);
  double steepest = -1;
  for (int slot = 0; slot < reach[row]; ++slot) {
    const int neighbor = graph.neighbor(row, slot);
    const double length = graph.distance(row, slot), rise = heights[neighbor] - heights[row];
    if (rise < 0 || (rise == 0 && tie_order[neighbor] > tie_order[row])) continue;
    const double slope = rise / greater(length * length, 1e-300);
    if (slope > steepest) {
      link = neighbor;
      steepest = slope;
    }
  }
  links[row] = link;
}

template <class T>
__global__ void count_crossings(Graph<T> graph, const int* reach, const int* basins, int* counts) {
  const int64 row = thread_number();
  if (row >= graph.n_rows) return;
  int count = 0;
  for (int slot = 0; slot < reach[row]; ++slot) count += basins[graph.neighbor(row, slot)] != basins[row];
  counts[row] = count;
}

// The package's borders.py defines the terrain, the constants, and an edge's width and level.

struct Terrain {
  const double* heights;
  const double* radii;
  const int* reach;
  double dimension;
};

struct EdgeRule {
  double low, gap, tilt;

  INLINE double level(const Terrain& terrain, int64 row, int other, double length) const {
    constexpr double LOG_2 = 0.6931471805599453;
    const double a = terrain.heights[row], b = terrain.heights[other];
    const double span = greater(length / lesser(terrain.radii[row], terrain.radii[other]), 0.25);
    const double ends = low * lesser(a, b) + (1 - low) * greater(a, b);
    return ends - gap * greater(terrain.dimension * log(span) + LOG_2, 0.0);
  }
};

struct Edges {
  int64* pairs;
  double* widths;
  double* log_weights;
  double* levels;
};

// Lists the crossing edges of the rows from `start` to `stop`. `firsts` counts those of all earlier rows.
template <class T>
__global__ void list_crossings(Graph<T> graph, Terrain terrain, EdgeRule rule, const unsigned char* shared,
                               const int* basins, const int64* firsts, int start, int stop, Edges edges) {
  const int64 row = start + thread_number();
  if (row >= stop) return;
  const int own = basins[row];
  const double step = 1.0 / terrain.reach[row];
  int64 edge = firsts[row] - firsts[start];
  for (int slot = 0; slot < terrain.reach[row]; ++slot) {
    const int neighbor = graph.neighbor(row, slot), other = basins[neighbor];
    if (other == own) continue;
    const double share = (1 - (slot + 0.5) * step) * step, width = shared ? step : 3 * (share * share);
    const double level = shared ? double(shared[row * graph.width + slot])
                                : rule.level(terrain, row, neighbor, graph.distance(row, slot));
    edges.pairs[edge] = int64(lesser(own, other)) << 32 | greater(own, other);
    edges.widths[edge] = width;
    edges.log_weights[edge] = log(width) + rule.tilt * level;
    edges.levels[edge++] = level;
  }
}
