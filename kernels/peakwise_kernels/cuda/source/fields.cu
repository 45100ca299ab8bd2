// Gaussian sums for many radii, and the borders between clusters within a radius.
#include "reducers/fields.cuh"
#include "tiles.cuh"
