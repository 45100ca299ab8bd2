"""A clustering as one self-contained web page."""
