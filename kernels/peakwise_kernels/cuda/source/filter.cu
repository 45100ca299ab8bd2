// The searches that go through the tensor-core filter.
#include "filter.cuh"
#include "reducers/all.cuh"
