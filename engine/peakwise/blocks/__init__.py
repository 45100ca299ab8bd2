"""Work on rows that do not fit in memory, a block at a time."""
