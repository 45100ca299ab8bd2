"""Exact searches within chosen cells of rows, behind a filter on bytes."""
