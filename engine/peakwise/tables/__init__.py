"""From a table as people have it to results that they can act on."""
