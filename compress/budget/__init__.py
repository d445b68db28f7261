"""Compressing to a budget: the searches that set the methods, and the bench that they work on."""
