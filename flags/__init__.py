"""Command-line flags and presets, turned into frozen settings."""
