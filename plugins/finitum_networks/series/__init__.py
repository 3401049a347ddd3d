"""Models of how a network changes."""
