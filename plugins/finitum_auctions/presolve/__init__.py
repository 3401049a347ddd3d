"""Dominated bids and marginal values, one bidder at a time (Schwartz, section 4.2)."""
