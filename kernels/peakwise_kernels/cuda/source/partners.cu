// The searches of hierarchical clustering, without tensor cores.
#include "reducers/partner.cuh"
#include "tiles.cuh"
