"""Stages, run folders, reports and commands."""
