"""Labelled pictures: readers, splits and training examples."""
