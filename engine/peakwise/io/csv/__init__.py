"""CSV as people save it. Its layout is found from the first lines, and DuckDB parses the rest."""
