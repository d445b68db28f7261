"""Removes whole channels: as many as the budgets need, or as the allowed drop permits."""

from compress.budget.slimming import slim

apply = slim
