"""Tables in and out, for the command line.

Data flows `open_table` -> `read_features` -> `LabelWriter`, or a piece at a time through `feature_chunks`
and `LabelWriter.chunks`. This file imports nothing, so that the command line can use
the light modules (`errors`, `formats`, `sources`, `destination`) without NumPy or DuckDB.
"""
