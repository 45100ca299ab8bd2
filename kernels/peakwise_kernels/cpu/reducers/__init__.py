"""What the tile loop can fold distances into. Each is a `tiles.Reducer`."""
