"""What winners pay."""
