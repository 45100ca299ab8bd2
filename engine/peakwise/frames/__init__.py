"""Reads the columns of data frames and arrays, whichever library they come from."""
