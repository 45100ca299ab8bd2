// What k-means folds distances into. Its rows are the queries, and centres or candidates are searched.
#pragma once
#include "reducers/nearest.cuh"

// Converts between computed squared distances and true distances, always erring low.
struct Rounding {
  double factor;
  double underflow;

  INLINE double true_at_least(double computed) const {
    return root_rounded(greater(computed - underflow, 0.0) / factor);
  }

  INLINE double computed_at_least(double distance) const { return distance * distance / factor - underflow; }
};

// One of each per row.
template <class T>
struct Assignment {
  int* labels;
  T* reduced;     // to the centre that the label names
  double* lower;  // no other centre is truly nearer than this; null where no bounds are kept
  Rounding rounding;
};

// The nearest centre, ties to the first. Each row starts from the centre it has, whatever that is.
template <class T>
struct Closest : Reducer<T> {
  Assignment<T> assignment;
  const int64* open_rows;  // null for all

  struct State {
    int row, start;
    Candidate<T> best;
    Reduced<T> second;
  };

  INLINE int point_of(int query) const { return open_rows ? int(open_rows[query]) : query; }

  INLINE State begin(int query, unsigned char*) const {
    const int row = point_of(query), label = assignment.labels[row];
    return {row, label, {{assignment.reduced[row]}, label}, Reduced<T>::endless()};
  }

  INLINE Reduced<T> reach(const State& state) const {
    return {assignment.lower ? state.second.value : state.best.reduced.value};
  }

  INLINE bool accepts(const State& state, int center) const { return center != state.start; }

  INLINE void fold(State& state, int center, Reduced<T> reduced) const {
    const Candidate<T> candidate{reduced, center};
    state.second = lesser(state.second, greater(reduced, state.best.reduced));
    state.best = lesser(state.best, candidate);
  }

  INLINE void finish(State& state) const {
    assignment.labels[state.row] = state.best.key;
    assignment.reduced[state.row] = state.best.reduced.value;
    if (!assignment.lower) return;
    const bool has_overflowed = !(state.second < Reduced<T>::endless());
    assignment.lower[state.row] =
        has_overflowed ? 0 : assignment.rounding.true_at_least(widen(state.second.value));
  }
};

// The potential that each row would have if each candidate of k-means++ became a seed.
template <class T>
struct Trials : Reducer<T> {
  const double* weights;
  const double* potentials;
  double* trials;  // results, (candidates, n_rows)
  int n_rows;

  struct State {
    int row;
    double weight, potential;
  };

  INLINE State begin(int row, unsigned char*) const { return {row, weights[row], potentials[row]}; }
  INLINE Reduced<T> reach(const State&) const { return Reduced<T>::endless(); }

  INLINE void fold(State& state, int candidate, Reduced<T> reduced) const {
    const double potential = state.weight * widen(reduced.value);
    trials[int64(candidate) * n_rows + state.row] = lesser(potential, state.potential);
  }

  INLINE void finish(State&) const {}
};
