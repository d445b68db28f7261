"""The one training loop, with its recipe, optimizers, hard examples and workers."""
