// Disjoint sets that all threads merge at once, with no lock.
#pragma once
#include "basics.cuh"

// Of two roots the one with the higher key goes under the other. So whichever thread comes first, a
// set's root ends up being its row of lowest key.
struct Forest {
  int* parents;  // a root's is itself; -1 for a row in no set
  const int* keys;

  // Volatile, as a multiprocessor's cache does not see what the others write.
  INLINE volatile int& parent(int row) const { return parents[row]; }

  // Halves the path on its way. Only a root is ever contested, and any ancestor serves as a parent.
  INLINE int find(int row) const {
    while (true) {
      const int above = parent(row), further = parent(above);
      if (further == above) return above;
      parent(row) = further;
      row = further;
    }
  }

  // Returns the merged set's root. A swap fails only because another has succeeded, so none waits.
  INLINE int unite(int first, int second) const {
    while (true) {
      first = find(first);
      second = find(second);
      if (first == second) return first;
      const bool first_stays = keys[first] < keys[second];
      const int root = first_stays ? first : second, child = first_stays ? second : first;
      if (atomicCAS(parents + child, child, root) == child) return root;
    }
  }
};
