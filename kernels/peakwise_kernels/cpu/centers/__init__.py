"""Assigns rows to their nearest centres, round after round."""
