#pragma once
#include "reducers/foreign.cuh"
#include "reducers/matrix.cuh"
#include "reducers/nearest.cuh"
#include "reducers/sums.cuh"
