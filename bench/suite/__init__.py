"""The asv benchmarks, and the data that all of bench/ shares."""
