"""The published rules for the radius and for the centres."""
