"""Jobs for bench/compare. Each returns our seconds, the peer's name and seconds, and a note on the result."""
