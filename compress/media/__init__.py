"""Drawing on pictures, and reading and writing video."""
