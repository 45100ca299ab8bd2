"""k-means on a GPU: assigning rows to centres, summing them, and seeding."""
