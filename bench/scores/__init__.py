"""The parts of bench/quality."""
