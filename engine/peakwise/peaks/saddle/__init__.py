"""The default rule: basins of a log density, merged over the saddles between them into a tree."""
