"""Choosing the best set of arms online, from the largest outcome alone."""
