"""Results on screen and on disk."""
