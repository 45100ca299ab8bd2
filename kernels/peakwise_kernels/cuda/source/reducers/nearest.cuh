// The k nearest rows whose key lies outside a range that each query names.
#pragma once
#include "reducer.cuh"

template <class T>
struct Candidate {
  Reduced<T> reduced;
  int key;  // -1 for an empty slot, which comes after every row that counts

  INLINE bool operator<(Candidate other) const {
    return reduced < other.reduced || (reduced <= other.reduced && key < other.key);
  }
};

// A heap with the worst candidate on top.
template <class T>
struct Heap {
  T* values;
  int* keys;
  int stride;

  INLINE Candidate<T> operator[](int slot) const { return {{values[slot * stride]}, keys[slot * stride]}; }

  INLINE void put(int slot, Candidate<T> candidate) const {
    values[slot * stride] = candidate.reduced.value;
    keys[slot * stride] = candidate.key;
  }

  INLINE void replace_top(Candidate<T> incoming, int size) const {
    int slot = 0;
    while (slot < size / 2) {
      int child = 2 * slot + 1;
      Candidate<T> worse = (*this)[child];
      if (child + 1 < size && worse < (*this)[child + 1]) worse = (*this)[++child];
      if (!(incoming < worse)) break;
      put(slot, worse);
      slot = child;
    }
    put(slot, incoming);
  }
};

// Of equally near rows the lowest key wins; a slot left empty is (beyond, -1).
template <class T>
struct Nearest : Reducer<T> {
  const int* keys;         // per row
  const int* lowest_keys;  // per node
  const int* highest_keys;
  const int* skip_from;  // per query: the keys to leave out, both ends included
  const int* skip_to;
  const int* names;    // what to write for each key, or null for the key itself
  const int* targets;  // per query: its row in the results
  T* distances;        // results, (queries, k)
  int* indices;
  int k;
  T beyond;  // a row counts only if its reduced distance is less

  struct State {
    Heap<T> heap;
    Candidate<T> worst;
    int skip_from, skip_to, target;
  };

  // A workspace holds k distances and keys per thread. Without one the heap lives in the results.
  INLINE State begin(int query, unsigned char* workspace) const {
    const int target = targets[query];
    Heap<T> heap{distances + int64(target) * k, indices + int64(target) * k, 1};
    if (workspace) {
      T* values = reinterpret_cast<T*>(workspace);
      int* held_keys = reinterpret_cast<int*>(values + k * blockDim.x);
      heap = {values + threadIdx.x, held_keys + threadIdx.x, int(blockDim.x)};
    }
    const Candidate<T> empty{{beyond}, -1};
    for (int slot = 0; slot < k; ++slot) heap.put(slot, empty);
    return {heap, empty, skip_from[query], skip_to[query], target};
  }

  INLINE Reduced<T> reach(const State& state) const { return state.worst.reduced; }

  INLINE bool accepts(const State& state, int row) const {
    return keys[row] < state.skip_from || keys[row] > state.skip_to;
  }

  INLINE Interest interest(const State& state, const Node<T>& node, Reduced<T> gap) const {
    const int lowest = lowest_keys[node.id];
    const bool has_allowed = lowest < state.skip_from || highest_keys[node.id] > state.skip_to;
    return has_allowed && Candidate<T>{gap, lowest} < state.worst ? Interest::INSIDE : Interest::NONE;
  }

  INLINE int priority(int node) const { return lowest_keys[node]; }

  INLINE void fold(State& state, int row, Reduced<T> reduced) const {
    const Candidate<T> candidate{reduced, keys[row]};
    if (!(candidate < state.worst)) return;
    state.heap.replace_top(candidate, k);
    state.worst = state.heap[0];
  }

  // Results fill from the back, into the slots that the shrinking heap gives up.
  INLINE void finish(State& state) const {
    const int64 first = int64(state.target) * k;
    for (int slot = k - 1; slot >= 0; --slot) {
      const Candidate<T> worst = state.heap[0];
      state.heap.replace_top(state.heap[slot], slot);
      distances[first + slot] = this->measure.distance(worst.reduced);
      indices[first + slot] = worst.key < 0 || !names ? worst.key : names[worst.key];
    }
  }
};
