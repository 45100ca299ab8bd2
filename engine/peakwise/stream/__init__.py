"""Clustering of rows that arrive in chunks, and the fuzzy c-means at its heart."""
