"""Three-way clustering, whose clusters overlap and have a sure and a possible region each."""
