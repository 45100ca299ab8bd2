"""Every workload on every input, beside its peer."""
