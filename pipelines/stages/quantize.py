"""Rounds the weights to at most 2^bits levels a kernel, as coarsely as the budgets need or allow."""

from compress.budget.quantizing import quantize

apply = quantize
