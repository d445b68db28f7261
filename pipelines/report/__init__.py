"""Measuring models, and showing the figures as JSON, Markdown and a page."""
