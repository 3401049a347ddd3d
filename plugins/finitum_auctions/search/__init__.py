"""The compiled branch-and-bound search and its simplex."""
