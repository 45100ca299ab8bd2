"""The published density-peak methods, one estimator each. `peakwise.stages` has their parts."""

from .peaks.variants.adpc_knn import ADPCKNN
