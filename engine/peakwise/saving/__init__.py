"""Models in files: `files` writes and reads an estimator's `_state`, which `values` turns into JSON."""
