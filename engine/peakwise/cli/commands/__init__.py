"""A module for each command: its options, and its steps in order."""
