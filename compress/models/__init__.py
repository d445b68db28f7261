"""Detector architectures, their weights and their losses."""
