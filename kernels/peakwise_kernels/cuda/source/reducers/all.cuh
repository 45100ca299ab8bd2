#pragma once
#include "reducers/clusters.cuh"
#include "reducers/foreign.cuh"
#include "reducers/links.cuh"
#include "reducers/nearest.cuh"
#include "reducers/sums.cuh"
