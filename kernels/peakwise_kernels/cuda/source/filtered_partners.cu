// The searches of hierarchical clustering, under the filter.
#include "filter.cuh"
#include "reducers/partner.cuh"
