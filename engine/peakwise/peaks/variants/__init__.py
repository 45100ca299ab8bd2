"""The published density-peak methods, each a short composition of stages."""
