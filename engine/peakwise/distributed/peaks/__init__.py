"""`DensityPeaks` on Dask: the stages of one machine, run part by part, with exchanges between them."""
