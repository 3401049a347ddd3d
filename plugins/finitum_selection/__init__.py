"""The best set of uncertain items, with sketches of their distributions."""
