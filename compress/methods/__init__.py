"""Compression methods, as functions on arrays."""
