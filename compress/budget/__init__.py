"""Compressing to a budget: the searches that set the methods, what they work with, and the choice at the end."""
